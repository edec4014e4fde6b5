# ggplot2 versions of the report's figures, built from each figure's data.

utils::globalVariables(".data")

residual_colour <- "grey85"
max_labelled_points <- 50
max_profile_difference <- 2

itex_figure_data <- function(x, figure = NULL, names = NULL,
                             statistics = NULL) {
  get_figure(x, figure, names, statistics)$data
}

get_figure <- function(x, name, names, statistics) {
  itex_get(x, "figure", name = name, names = names, statistics = statistics)
}

autoplot.itex_result <- function(object, figure = NULL, names = NULL, # nolint: object_name_linter, line_length_linter.
                                 statistics = NULL, ...) {
  check_dots_empty()
  builders <- list_plot_builders(object)
  figure <- if (is.null(figure)) base::names(builders)[1] else figure
  if (!isTRUE(figure %in% base::names(builders))) {
    supported <- toString(base::names(builders))
    raise_error(paste0(
      "For a result of ", object$method, ", autoplot supports ",
      if (nzchar(supported)) paste("the figures", supported) else "no figure",
      ". Use plot, or itex_figure_data with ggplot."
    ), data_error_class)
  }
  source <- get_figure(object, figure, names, statistics)
  is_text <- base::names(source$data) %in% c("label", "text")
  source$data[is_text] <- lapply(source$data[is_text], replace_symbols)
  labels <- lapply(source$labels, replace_symbols)
  add_labels(builders[[figure]](source$data), labels)
}

# ggplot2 4 prints a message for the label of an aesthetic that is not mapped.
add_labels <- function(plot, labels) {
  layer_aesthetics <- lapply(plot$layers, function(layer) names(layer$mapping))
  mapped <- c("x", "y", names(plot$mapping), unlist(layer_aesthetics))
  plot + do.call(ggplot2::labs, labels[names(labels) %in% mapped])
}

# Replace the report's typographic symbols, which R's pdf() cannot encode.
replace_symbols <- function(text) {
  if (!is.character(text)) {
    return(text)
  }
  text <- gsub("\u03c7\u00b2", "chi-squared", gsub("\u2026", "...", text))
  gsub("[\u2212\u2013]", "-", text)
}

# Return the function that builds each figure, with the default figure first.
list_plot_builders <- function(x) {
  if (inherits(x, "itex_partition")) {
    list(
      profile = build_profile_plot, map = build_cluster_map,
      contributions = build_contribution_plot
    )
  } else if (inherits(x, "itex_hierarchy")) {
    list(dendrogram = build_dendrogram)
  } else if (inherits(x, "itex_outcome")) {
    list(outcome = build_outcome_plot)
  } else {
    switch(x$method,
      pca = list(scree = build_scree_plot, biplot = build_biplot),
      correspondence = list(map = build_correspondence_map)
    )
  }
}

order_levels <- function(values, levels = unique(values)) factor(values, levels)

format_percent <- function(shares) paste0(100 * shares, "%")

wrap_labels <- function(labels, width = 32) {
  vapply(strwrap(labels, width, simplify = FALSE), paste, "", collapse = "\n")
}

build_profile_plot <- function(data) {
  data$cluster <- order_levels(data$cluster)
  # Labels need not be unique, so the vertical axis is a row index.
  row_index <- (seq_len(nrow(data)) - 1) %/% nlevels(data$cluster) + 1
  data$row <- factor(row_index, rev(unique(row_index)))
  labels <- stats::setNames(wrap_labels(data$label), row_index)
  fill_mapping <- ggplot2::aes(fill = .data$difference)
  limits <- c(-1, 1) * max_profile_difference
  clamp_values <- function(x, range) pmin(pmax(x, range[1]), range[2])
  ggplot2::ggplot(data, ggplot2::aes(.data$cluster, .data$row)) +
    ggplot2::geom_tile(fill_mapping, colour = "white") +
    ggplot2::geom_text(ggplot2::aes(label = .data$text), size = 3) +
    ggplot2::scale_fill_gradient2(
      low = "#d6604d", high = "#4393c3", limits = limits, oob = clamp_values,
      na.value = residual_colour
    ) +
    ggplot2::scale_x_discrete(
      position = "top", labels = function(x) wrap_labels(x, 14)
    ) +
    ggplot2::scale_y_discrete(labels = labels[!duplicated(row_index)]) +
    ggplot2::labs(fill = "SDs from\nall rows")
}

build_cluster_map <- function(data) {
  is_centre <- data$kind == "centre"
  data$cluster <- order_levels(data$cluster, data$cluster[is_centre])
  mapping <- ggplot2::aes(.data$axis_1, .data$axis_2, colour = .data$cluster)
  ggplot2::ggplot(data[!is_centre, ], mapping) +
    ggplot2::geom_point(alpha = 0.6) +
    ggplot2::geom_point(
      data = data[is_centre, ], shape = 21, fill = "white", size = 3.5,
      stroke = 1.5, show.legend = FALSE
    ) +
    fix_aspect_ratio(data$axis_1, data$axis_2) +
    ggplot2::labs(colour = NULL)
}

# Preserve distances, unless the points are almost collinear.
fix_aspect_ratio <- function(x, y) {
  if (diff(range(y)) > diff(range(x)) / 10) ggplot2::coord_fixed()
}

build_contribution_plot <- function(data) {
  # Each feature has a row per component, of which the last is the residual.
  component_count <- length(unique(data$component))
  is_residual <- seq_len(nrow(data)) %% component_count == 0
  data$feature <- stats::reorder(data$feature, data$share * !is_residual, sum)
  totals <- stats::aggregate(data["share"], data["feature"], sum)
  data <- data[!is_residual, ]
  data$component <- order_levels(data$component)
  ggplot2::ggplot(data, ggplot2::aes(.data$share, .data$feature)) +
    ggplot2::geom_col(data = totals, fill = residual_colour, width = 0.7) +
    ggplot2::geom_col(
      ggplot2::aes(fill = .data$component),
      position = ggplot2::position_stack(reverse = TRUE), width = 0.7
    ) +
    ggplot2::scale_x_continuous(labels = function(x) 100 * x) +
    ggplot2::scale_y_discrete(labels = wrap_labels) +
    ggplot2::labs(fill = NULL, caption = "Grey is the residual.")
}

build_scree_plot <- function(data) {
  mapping <- ggplot2::aes(factor(.data$component), .data$share)
  ggplot2::ggplot(data, mapping) +
    ggplot2::geom_col(ggplot2::aes(alpha = .data$kept), width = 0.7) +
    ggplot2::scale_alpha_manual(
      values = c("TRUE" = 1, "FALSE" = 0.3), guide = "none"
    ) +
    ggplot2::scale_y_continuous(labels = function(x) 100 * x)
}

build_biplot <- function(data) {
  rows <- data[data$kind == "row", ]
  has_groups <- "group" %in% names(data)
  if (!"y" %in% names(data)) {
    mapping <- if (has_groups) ggplot2::aes(fill = .data$group)
    return(
      ggplot2::ggplot(rows, ggplot2::aes(.data$x)) +
        ggplot2::geom_histogram(mapping, bins = 30)
    )
  }
  # An arrow of correlation 1 has the radius of the bulk of the rows.
  radius <- stats::quantile(sqrt(rows$x^2 + rows$y^2), 0.98, na.rm = TRUE)
  labelled_rows <- if (nrow(rows) <= max_labelled_points) rows
  arrows <- data[data$kind == "feature", ]
  arrows[c("x", "y")] <- arrows[c("x", "y")] * unname(radius)
  mapping <- if (has_groups) ggplot2::aes(colour = .data$group)
  ggplot2::ggplot(rows, ggplot2::aes(.data$x, .data$y)) +
    ggplot2::geom_point(mapping, alpha = 0.5) +
    label_points(labelled_rows, colour = "grey40") +
    ggplot2::geom_segment(
      ggplot2::aes(0, 0, xend = .data$x, yend = .data$y), arrows,
      arrow = ggplot2::arrow(length = ggplot2::unit(5, "pt")),
      colour = "#882255"
    ) +
    label_points(arrows, colour = "#882255", check_overlap = FALSE) +
    expand_x_axis() +
    fix_aspect_ratio(rows$x, rows$y)
}

label_points <- function(data, ..., check_overlap = TRUE) {
  if (!is.null(data)) {
    ggplot2::geom_text(ggplot2::aes(label = .data$label), data,
      size = 2.8, vjust = -0.6, check_overlap = check_overlap,
      show.legend = FALSE, ...
    )
  }
}

# Leave room for the labels of the outermost points.
expand_x_axis <- function() {
  ggplot2::scale_x_continuous(expand = ggplot2::expansion(0.15))
}

build_correspondence_map <- function(data) {
  data$type <- order_levels(data$type)
  if (!"axis_2" %in% names(data)) {
    data$axis_2 <- 0
  }
  mapping <- ggplot2::aes(.data$axis_1, .data$axis_2, colour = .data$type)
  ggplot2::ggplot(data, mapping) +
    ggplot2::geom_point(ggplot2::aes(shape = .data$type)) +
    label_points(data) +
    expand_x_axis() +
    fix_aspect_ratio(data$axis_1, data$axis_2) +
    ggplot2::labs(colour = NULL, shape = NULL)
}

build_dendrogram <- function(data) {
  parents <- match(data$parent, data$node)
  data$parent_share <- data$share[parents]
  data$parent_position <- data$position[parents]
  leaves <- data[data$split == 0, ]
  suffixes <- paste(" and", leaves$leaf_count - 1, "more")
  labels <- paste0(leaves$label, ifelse(leaves$leaf_count > 1, suffixes, ""))
  branches <- data[data$node > 0, ]
  ggplot2::ggplot(data, ggplot2::aes(.data$share, .data$position)) +
    ggplot2::geom_segment(
      ggplot2::aes(xend = .data$parent_share, yend = .data$position), branches
    ) +
    ggplot2::geom_segment(
      ggplot2::aes(
        .data$parent_share,
        xend = .data$parent_share, yend = .data$parent_position
      ),
      branches
    ) +
    ggplot2::geom_point(data = leaves) +
    ggplot2::scale_x_reverse(labels = function(x) 100 * x) +
    ggplot2::scale_y_reverse(
      breaks = leaves$position, labels = labels, minor_breaks = NULL,
      position = "right"
    )
}

build_outcome_plot <- function(data) {
  data$cluster <- order_levels(data$cluster)
  plot <- ggplot2::ggplot(data, ggplot2::aes(colour = .data$cluster)) +
    ggplot2::labs(colour = NULL)
  if ("time" %in% names(data)) {
    draw_steps <- function(column, ...) {
      mapping <- ggplot2::aes(.data$time, .data[[column]])
      ggplot2::geom_step(mapping, na.rm = TRUE, ...)
    }
    limits <- lapply(c("ci_lower", "ci_upper"), draw_steps, linetype = "dotted")
    return(
      plot + draw_steps("estimate") + limits +
        ggplot2::scale_y_continuous(labels = format_percent, limits = 0:1)
    )
  }
  has_levels <- "level" %in% names(data)
  plot +
    ggplot2::geom_pointrange(ggplot2::aes(
      .data$estimate, .data$cluster,
      xmin = .data$ci_lower, xmax = .data$ci_upper
    ), show.legend = FALSE, na.rm = TRUE) +
    ggplot2::scale_y_discrete(limits = rev) +
    if (has_levels) {
      list(
        ggplot2::facet_wrap(ggplot2::vars(order_levels(.data$level)), ncol = 1),
        ggplot2::scale_x_continuous(labels = format_percent)
      )
    }
}
