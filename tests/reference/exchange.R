# Writes R's fits to tests/export/from_r/ and its predictions to exchange.json.
# Run from the top of the checkout: Rscript tests/reference/exchange.R
library(nnet)
library(splines)
set.seed(1)
n <- 48
d <- data.frame(
  x = round(rnorm(n), 2), z = round(runif(n, 1, 5), 2), k = sample(c(2, 4, 10), n, TRUE),
  g = factor(sample(c("b", "a", "Z\u00fc"), n, TRUE), c("b", "Z\u00fc", "a")),
  o = ordered(sample(c("lo", "mid", "hi"), n, TRUE), c("lo", "mid", "hi")),
  b = runif(n) > 0.5, h = sample(c("u", "v"), n, TRUE), cls = factor(sample(c("p", "q", "r"), n, TRUE))
)
d$y <- round(d$x + sin(d$z) + rnorm(n), 2)
d$`odd name` <- d$z^2
d$spare <- factor(d$cls, c("p", "none", "q", "r"))
d$large <- d$k * 1e4
d$gaps <- replace(d$h, seq(1, n, 5), NA)
x <- as.matrix(d[c("x", "z")])
wide <- d
wide$M <- x
wide$level <- factor(d$k)
wide$kept <- addNA(d$gaps)
degree <- 2
net <- function(formula, ...) nnet(formula, d, size = 2, decay = 0.1, trace = FALSE, ...)
inside <- function(rows, unused = 1 + 1) {
  helper <- compiler::cmpfun(function(v) if (v > 1) v + 1 else c(v + 1, 2))
  bytes <- as.raw(1:3)
  nnet(y ~ x + g, rows, size = 1, linout = TRUE, trace = FALSE)
}
fits <- list(
  linear = net(y ~ x + log(z) + g + b + o + `odd name`, linout = TRUE, skip = TRUE),
  bases = net(y ~ poly(x, 2) + splines::ns(z, 3) + bs(x, 4) + scale(z) + poly(x, z, degree = 2L), linout = TRUE),
  crossed = net(y ~ h:g + g + x:factor(k) - 1, linout = TRUE),
  coded = net(y ~ g + o + I(h == "u"), linout = TRUE, contrasts = list(g = "contr.sum", o = cbind(up = 1:3))),
  dot = nnet(y ~ . - k, d[c("y", "x", "k", "h")], size = 1, linout = TRUE, trace = FALSE),
  numbered = nnet(y ~ x + level, wide, size = 1, linout = TRUE, trace = FALSE),
  ignored_offset = net(y ~ x + offset(z), linout = TRUE),
  two_responses = net(cbind(y, z) ~ x, linout = TRUE),
  logistic = net(b ~ x + z),
  two_classes = net(factor(h) ~ x + z),
  classes = net(cls ~ x + g),
  empty_class = suppressWarnings(net(spare ~ x)),
  indicators = net(class.ind(cls) ~ x, softmax = TRUE),
  no_hidden = nnet(y ~ x + z, d, size = 0, skip = TRUE, linout = TRUE, trace = FALSE),
  in_function = inside(d),
  matrix_variable = nnet(y ~ M, wide, size = 1, linout = TRUE, trace = FALSE),
  matrix = nnet(x, d$y, size = 2, linout = TRUE, trace = FALSE),
  matrix_classes = nnet(x, class.ind(d$cls), size = 2, softmax = TRUE, decay = 0.1, trace = FALSE),
  multinom = multinom(cls ~ x * h + o, d, trace = FALSE),
  multinom_binary = multinom(b ~ x + g, d, trace = FALSE),
  multinom_numbers = multinom(k ~ x - 1, d, trace = FALSE),
  multinom_counts = multinom(cbind(k, rest = 12 - k) ~ x, d, trace = FALSE),
  multinom_offset = multinom(h ~ x + offset(z), d, trace = FALSE),
  multinom_offsets = multinom(cls ~ x + offset(cbind(0, z, x)), d, trace = FALSE),
  made_factors = net(y ~ factor(z > 3) + as.factor(round(z/2)) + factor(k %% 4) + factor(large), linout = TRUE),
  labelled = net(y ~ factor(k, labels = c("p", "q", "r")) + poly(x, degree), linout = TRUE),
  missing_level = nnet(y ~ kept + addNA(gaps):x + factor(gaps, exclude = NULL):z, wide, size = 1, linout = TRUE, trace = FALSE),
  factor_codes = nnet(y ~ level + as.numeric(level), wide, size = 1, linout = TRUE, trace = FALSE)
)
answers <- lapply(fits, function(fit) {
  multi <- inherits(fit, "multinom")
  rows <- if (is.null(fit$terms)) x else wide
  # predict() leaves out a multinom's offset; the fitted values have it.
  raw <- if (multi) fitted(fit) else predict(fit, rows)
  list(raw = unname(raw), coef = unname(coef(fit)), printed = capture.output(print(fit)))
})
refused <- list(own_function = net(y ~ pnorm(x)), unkept = net(y ~ I(x - mean(x))), lm = lm(y ~ x, d))
refused$codes <- nnet(y ~ as.numeric(level), wide, size = 1, trace = FALSE)
refused$share <- net(y ~ I(x - mean(h == "u")))
refused$shadowed <- (function(log) nnet(y ~ log(z), d, size = 1, trace = FALSE))(function(v) v)
for (name in names(c(fits, refused))) {
  saveRDS(c(fits, refused)[[name]], file.path("tests/export/from_r", paste0(name, ".rds")))
}
# Text with no mark, in a file whose header names Latin-1, is what R writes in such a locale.
city <- data.frame(y = c(1, 2, 3, 5), g = c("Bern", "Z?rich"))
bytes <- serialize(nnet(y ~ g, city, size = 0, skip = TRUE, linout = TRUE, trace = FALSE), NULL)
for (at in grepRaw("Z?rich", bytes, fixed = TRUE, all = TRUE)) bytes[at + 1] <- as.raw(0xfc)
header <- 18 + as.integer(bytes[18])
writeBin(c(bytes[1:17], as.raw(10), charToRaw("ISO-8859-1"), bytes[-(1:header)]), "tests/export/from_r/latin1.rds")
jsonlite::write_json(
  list(version = R.version.string, data = d, fits = answers), "tests/reference/exchange.json",
  digits = I(17), dataframe = "columns", na = "null", auto_unbox = TRUE
)
