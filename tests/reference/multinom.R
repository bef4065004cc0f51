# Writes multinom.json: R's answers for the tests of multinom, anova and stepwise choice.
# Run from the project's root: Rscript tests/reference/multinom.R
library(nnet)
library(sandwich)
library(jsonlite)

read_table <- function(name) read.csv(file.path("data", paste0(name, ".csv")), stringsAsFactors = TRUE)

set.seed(5)
n <- 120
toy <- data.frame(a = rnorm(n), b = rnorm(n), g = factor(sample(c("p", "q", "r"), n, TRUE)))
toy <- within(toy, {
  two <- factor(ifelse(a - b + rlogis(n) > 0, "yes", "no"))
  three <- cut(a + b / 2 + rlogis(n), c(-Inf, -0.7, 0.7, Inf), c("k1", "k2", "k3"))
  n1 <- rpois(n, exp(a / 2)); n2 <- rpois(n, exp(b / 2)); n3 <- 1 + rpois(n, 1)
  c1 <- as.numeric(three == "k1" | runif(n) < 0.25)
  c2 <- as.numeric(three == "k2" | runif(n) < 0.25)
  c3 <- as.numeric(three == "k3")
  o1 <- runif(n); o2 <- runif(n); o3 <- runif(n)
  w <- runif(n, 0.2, 3)
  id <- rep(1:20, each = 6)
})
numeric <- sapply(toy, is.numeric)
toy[numeric] <- round(toy[numeric], 4)
tables <- list(toy = toy, housing = MASS::housing, birthwt = read_table("birthwt"), penguins = read_table("penguins"))

converged <- function(formula, data, ...) {
  arguments <- list(as.formula(formula), data, ..., trace = FALSE, maxit = 10000, reltol = 1e-16, abstol = 0)
  do.call(multinom, arguments)
}
flat <- function(x) if (is.matrix(x)) as.vector(t(x)) else as.vector(x)

answer <- function(table, formula, ...) {
  options <- list(...)
  data <- tables[[table]]
  if (!is.null(options$reference)) data$three <- relevel(data$three, options$reference)
  given <- options[setdiff(names(options), "reference")]
  if (!is.null(given$weights)) given$weights <- data[[given$weights]]
  if (!is.null(given$subset)) given$subset <- eval(str2lang(given$subset), data)
  # R's Hessian fails with offsets, and ignores censoring and decay.
  exact <- !grepl("offset", formula) && is.null(given$censored) && is.null(given$decay)
  fit <- do.call(converged, c(list(formula, data, Hess = exact), given))
  covariance <- if (exact) vcov(fit)
  list(
    table = table, formula = formula, options = options, terms = fit$vcoefnames, coef = flat(coef(fit)),
    errors = if (exact) sqrt(diag(covariance)), labels = rownames(covariance), value = fit$value, aic = AIC(fit),
    bic = BIC(fit), fitted = flat(head(fitted(fit), 5)), residuals = flat(head(residuals(fit), 5))
  )
}
cases <- list(
  housing = answer("housing", "Sat ~ Infl + Type + Cont", weights = "Freq"),
  race = answer("birthwt", "race ~ I((age - 23) / 5) + I((lwt - 130) / 30) + smoke"),
  interaction = answer("toy", "three ~ a * g + poly(b, 2)"),
  no_intercept = answer("toy", "three ~ 0 + g + a"),
  reference = answer("toy", "three ~ a + b", reference = "k2"),
  subset = answer("toy", "three ~ a + b", subset = "a > -1"),
  counts = answer("toy", "cbind(n1, n2, n3) ~ a + b"),
  offsets = answer("toy", "three ~ a + offset(cbind(o1, o2, o3))"),
  censored = answer("toy", "cbind(c1, c2, c3) ~ a + b", censored = TRUE),
  decay = answer("toy", "three ~ a + g + I(2 * a)", decay = 0.5)
)

# R is accurate only on scaled predictors, so its answer is carried back to the raw ones.
penguins <- na.omit(tables$penguins[c("species", "bill_length_mm", "flipper_length_mm")])
z <- scale(penguins[-1])
fit <- converged("species ~ .", data.frame(penguins[1], z), Hess = TRUE)
back <- rbind(c(1, -attr(z, "scaled:center") / attr(z, "scaled:scale")), cbind(0, diag(1 / attr(z, "scaled:scale"))))
back <- diag(2) %x% back
raw_penguins <- list(coef = drop(back %*% flat(coef(fit))), errors = sqrt(diag(back %*% vcov(fit) %*% t(back))))

logistic <- function(formula, data, ...) {
  fit <- suppressWarnings(do.call(glm, list(as.formula(formula), binomial, data, ..., epsilon = 1e-14)))
  # glm's covariance lags one iteration behind its coefficients.
  suppressWarnings(do.call(glm, list(as.formula(formula), binomial, data, ..., start = coef(fit))))
}
against_glm <- function(table, formula) {
  fit <- logistic(formula, tables[[table]])
  list(table = table, formula = formula, coefficients = unname(coef(summary(fit))),
       limits = unname(confint.default(fit, level = 0.9)), aic = AIC(fit), null_deviance = fit$null.deviance)
}
glms <- list(
  against_glm("birthwt", "low ~ age + lwt + factor(race) + smoke + ptl + ht + ui"),
  against_glm("birthwt", "low ~ I(age + 200)"),
  against_glm("birthwt", "low ~ I(lwt * 1e6) + I(age / 1e6)"),
  against_glm("toy", "two ~ a + offset(b)")
)
plain <- logistic("two ~ a + g", toy)
sandwiches <- list(
  robust = unname(sandwich(plain)),
  clustered = unname(vcovCL(plain, toy$id, type = "HC0")),
  sampling = unname(sandwich(logistic("two ~ a + g", toy, weights = toy$w)))
)

housing <- function(right) converged(paste("Sat ~", right), MASS::housing, weights = MASS::housing$Freq)
sides <- c("1", "Infl", "Infl + Type", "Infl + Type + Cont", "Infl * Type + Cont")
# Under do.call, the printed call holds the function's source, which is not ours to keep.
from_coefficients <- function(lines) lines[match("Coefficients:", lines):length(lines)]

nested <- do.call(anova, lapply(sides, housing))
others <- c("Type + Cont", "Infl + Cont", "Infl * Cont + Type", "Infl + Type * Cont")
deviances <- sapply(c(sides, others), function(right) deviance(housing(right)))

birthwt <- tables$birthwt
chosen <- function(start, ...) {
  path <- step(glm(as.formula(start), binomial, birthwt), ..., trace = 0)$anova
  list(steps = as.character(path$Step)[-1], aic = path$AIC)
}
full <- "low ~ age + lwt + factor(race) + smoke + ptl + ht + ui + ftv"
paths <- list(
  backward = chosen(full),
  bic = chosen(full, k = log(189)),
  both = chosen("low ~ age + ftv", scope = list(lower = ~age, upper = ~ (age + lwt + smoke + ht + ui + ftv)^2)),
  forward = chosen("low ~ ftv", scope = ~ ftv + age + lwt + smoke + ht, direction = "forward")
)

write_json(
  list(
    r_version = R.version.string, nnet_version = as.character(packageVersion("nnet")), toy = as.list(toy),
    cases = cases, penguins = raw_penguins, glms = glms, sandwiches = sandwiches, anova = as.list(nested),
    deviances = as.list(deviances), paths = paths, summary = from_coefficients(capture.output(summary(housing("Infl + Type + Cont"))))
  ),
  "tests/reference/multinom.json", auto_unbox = TRUE, digits = I(13), na = "null", null = "null"
)
