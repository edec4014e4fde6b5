name: Cluster report
description: A Word report of a mirkinstat partition, with a ggplot of your own.
create_dir: false
