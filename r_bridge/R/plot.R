# plot: the report's figure, replayed on the current device as vector graphics.

plot.itex_result <- function(x, y = NULL, names = NULL, statistics = NULL,
                             ...) {
  check_dots_empty()
  previous_par <- graphics::par(mar = c(0, 0, 0, 0))
  on.exit(graphics::par(previous_par))
  size <- graphics::par("pin")
  drawing <- itex_get(x, "drawing",
    inches = size, has_unicode = !.Device %in% c("pdf", "postscript", "xfig"),
    name = y, names = names, statistics = statistics
  )
  graphics::plot.new()
  graphics::plot.window(c(0, size[1]), c(0, size[2]), xaxs = "i", yaxs = "i")
  grDevices::dev.hold()
  on.exit(grDevices::dev.flush(), add = TRUE)
  shapes <- as.list(drawing$shapes)
  for (index in seq_along(shapes$kind)) {
    shape <- lapply(shapes, `[[`, index)
    vertices <- shape$start:shape$end
    draw_shape(shape, drawing$x[vertices], drawing$y[vertices], drawing$images)
  }
  invisible(x)
}

# Coordinates are in inches, and sizes in points.
draw_shape <- function(shape, x, y, images) {
  graphics::clip(shape$left, shape$right, shape$bottom, shape$top)
  switch(shape$kind,
    fill = graphics::polypath(x, y, col = shape$colour, border = NA),
    stroke = graphics::lines(x, y,
      col = shape$colour, lwd = shape$size * 96 / 72, lty = shape$line_type,
      lend = "butt"
    ),
    text = graphics::text(x, y, shape$text,
      adj = c(shape$alignment, 0), srt = shape$angle, col = shape$colour,
      cex = shape$size / graphics::par("ps") / graphics::par("cex"),
      font = shape$font
    ),
    image = graphics::rasterImage(
      images[[shape$image]], x[1], y[1], x[2], y[2], interpolate = FALSE
    )
  )
}
