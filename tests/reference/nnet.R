# Writes nnet.json: R's answers for tests/models/test_nnet_parity.py.
# Run from the project's root: Rscript tests/reference/nnet.R
library(nnet)
library(jsonlite)

read_table <- function(name) read.csv(file.path("data", paste0(name, ".csv")), stringsAsFactors = TRUE)

set.seed(1)
n <- 60
toy <- data.frame(a = rnorm(n), b = rnorm(n), g = factor(sample(c("p", "q", "r"), n, TRUE)))
toy <- within(toy, {
  y <- sin(2 * a) + b + rnorm(n, sd = 0.4)
  z <- a * b + rnorm(n, sd = 0.4)
  share <- plogis(y)
  two <- factor(ifelse(y + rnorm(n) > 0, "yes", "no"))
  three <- cut(y + rnorm(n), c(-Inf, -0.6, 0.6, Inf), c("k1", "k2", "k3"))
  n1 <- rpois(n, exp(a / 2)); n2 <- rpois(n, exp(b / 2)); n3 <- 1 + rpois(n, 1)
  c1 <- as.numeric(three == "k1" | runif(n) < 0.25)
  c2 <- as.numeric(three == "k2" | runif(n) < 0.25)
  c3 <- as.numeric(three == "k3")
  w <- runif(n, 0.2, 3) * (runif(n) > 0.1)
})
numeric <- sapply(toy, is.numeric)
toy[numeric] <- round(toy[numeric], 4)

tables <- list(toy = toy)
for (name in c("iris", "rock", "cpus", "fgl", "synth.tr")) tables[[name]] <- read_table(name)
tables$fgl$type <- factor(tables$fgl$type, c("WinF", "WinNF", "Veh", "Con", "Tabl", "Head"))

fit_case <- function(case, ...) {
  data <- tables[[case$data]]
  if (isTRUE(case$reversed)) data <- data[nrow(data):1, ]
  args <- c(case$args, list(...))
  if (!is.null(args$weights)) args$weights <- data[[args$weights]]
  if (!is.null(args$subset)) args$subset <- eval(str2lang(args$subset), data)
  rows <- if (is.null(case$x)) list(as.formula(case$formula), data = data) else list(as.matrix(data[case$x]), as.matrix(data[case$y]))
  set.seed(case$seed)
  trace <- capture.output(fit <- do.call(nnet, c(rows, args)))
  fit$trace <- trace
  fit
}

# From a few starts, R's own result depends on rounding: it changes with the order of the rows.
is_stable <- function(case) {
  values <- sapply(c(FALSE, TRUE), function(r) fit_case(c(case, reversed = r), maxit = 100)$value)
  abs(diff(values)) < 1e-5 * values[1]
}

answer <- function(case) {
  while (!is_stable(case)) case$seed <- case$seed + 1
  short <- fit_case(case, maxit = 5, Hess = TRUE)
  long <- fit_case(case, maxit = 100)
  new <- tables[[case$data]]
  c(case, list(
    wts = I(short$wts), labels = I(names(coef(short))), value = short$value,
    convergence = short$convergence, hessian = if (length(short$wts) <= 32) short$Hessian,
    predictions = unname(predict(short, if (is.null(case$x)) new else as.matrix(new[case$x])))[seq(1, 48, by = 8), ],
    residuals = unname(head(short$residuals, 3)),
    print = I(capture.output(print(short))), summary = I(capture.output(summary(short))),
    trace = I(fit_case(case, maxit = 12)$trace), long_value = long$value
  ))
}

models <- list(
  linear = list("y", 1, list(linout = TRUE)),
  logistic = list("share", 1, list()),
  entropy = list("share", 1, list(entropy = TRUE)),
  two_classes = list("two", 1, list()),
  three_classes = list("three", 3, list()),
  two_responses = list("cbind(y, z)", 2, list(linout = TRUE)),
  counts = list("cbind(n1, n2, n3)", 3, list(softmax = TRUE)),
  censored = list("cbind(c1, c2, c3)", 3, list(censored = TRUE))
)
cases <- list()
add <- function(name, data, formula, args, ...) {
  cases[[name]] <<- list(data = data, formula = formula, args = args, seed = length(cases) + 1, ...)
}
for (model in names(models)) {
  k <- models[[model]][[2]]
  plain <- 2 * 3 + k * 3
  skipping <- plain + 2 * k
  options <- list(
    plain = list(size = 1), decay = list(decay = 0.01), skip = list(skip = TRUE, decay = 0.02),
    no_hidden = list(size = 0, skip = TRUE), weights = list(weights = "w", decay = 0.01),
    subset = list(subset = "a > -1", decay = 0.05), rang = list(rang = 0.1, decay = 0.01),
    start = list(Wts = round(cos(1:plain), 3), decay = 0.01),
    mask = list(mask = 1:plain %% 4 != 2, decay = 0.01),
    decays = list(decay = (1:plain) / 100),
    tolerances = list(reltol = 1e-3, abstol = 20, decay = 0.01),
    together = list(
      skip = TRUE, weights = "w", subset = "b < 1.2", mask = 1:skipping %% 5 != 0,
      Wts = round(sin(1:skipping), 3), decay = (1:skipping) / 200
    )
  )
  for (option in names(options)) {
    args <- modifyList(c(list(size = 2), models[[model]][[3]]), options[[option]])
    add(paste(model, option), "toy", paste(models[[model]][[1]], "~ a + b"), args)
  }
}
add("factor predictor", "toy", "y ~ a * g", list(size = 2, linout = TRUE, decay = 0.1))
add("matrix linear", "toy", NULL, list(size = 2, linout = TRUE, decay = 1e-2), x = c("a", "b"), y = I("y"))
add("matrix logistic", "toy", NULL, list(size = 2, decay = 1e-2), x = c("a", "b"), y = c("c1", "c2"))
add("matrix softmax", "toy", NULL, list(size = 2, softmax = TRUE, decay = 1e-2, weights = "w"),
    x = c("a", "b"), y = c("n1", "n2", "n3"))

# The models of Venables and Ripley, Modern Applied Statistics with S, and iris.
add("rock", "rock", "log(perm) ~ I(area/10000) + I(peri/10000) + shape",
    list(size = 3, decay = 1e-3, linout = TRUE, skip = TRUE))
add("cpus", "cpus",
    "log10(perf) ~ I(log10(syct) - 2) + I(log10(mmin) - 3) + I(log10(mmax) - 4) + I(cach/256) + I(chmin/100) + I(chmax/100)",
    list(size = 3, decay = 1e-2, linout = TRUE, skip = TRUE))
add("fgl", "fgl",
    paste("type ~", paste(sprintf("I((%1$s - min(%1$s))/(max(%1$s) - min(%1$s)))", names(tables$fgl)[1:9]), collapse = " + ")),
    list(size = 6, decay = 0.01))
add("synth.tr", "synth.tr", "factor(yc) ~ xs + ys", list(size = 6, decay = 0.01, skip = TRUE))
add("iris", "iris", "Species ~ .", list(size = 2, rang = 0.1, decay = 5e-4))

set.seed(-7)
uniforms <- runif(700)
write_json(
  list(
    r_version = R.version.string, nnet_version = as.character(packageVersion("nnet")),
    uniforms = uniforms[c(1:3, 698:700)], toy = as.list(toy), cases = lapply(cases, answer)
  ),
  "tests/reference/nnet.json", auto_unbox = TRUE, digits = I(13), null = "null"
)
