test_that("decode inverts encode for every type of NA", {
  frame <- data.frame(
    double = c(0.1, NA, -Inf), integer = c(NA, 1L, -5L),
    logical = c(TRUE, NA, FALSE), text = c("\u00e9\u6570", NA, "NA"),
    blank = c("", NA, ""), nothing = NA_character_,
    factor = factor(c("a", NA, "a"), c("unused", "a")),
    ordered = ordered(c("hi", "lo", NA), c("lo", "hi")),
    date = as.Date(c("1600-02-29", NA, "2020-01-01")),
    time = as.POSIXct(c(NA, 0, 1.5), "Asia/Tokyo", origin = "1970-01-01"),
    row.names = c("\u00fc", "b", "c")
  )
  objects <- list(
    frame, frame[0, ], iris, iris[c(5, 2), ], volcano, Titanic, NULL,
    character(), list(a = 1, b = list()), strrep("x", 20000)
  )
  for (object in objects) {
    expect_identical(decode(encode(object)), object)
  }
})

test_that("Latin-1 text is converted to UTF-8", {
  latin <- iconv("caf\u00e9", "UTF-8", "latin1")
  expect_identical(charToRaw(decode(encode(latin))), charToRaw("caf\u00e9"))
})
