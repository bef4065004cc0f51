# Writes additive.json: mgcv's answers for tests/models/test_additive.py.
# Run from the project's root: Rscript tests/reference/additive.R
library(mgcv)
library(jsonlite)

read_table <- function(name) na.omit(read.csv(file.path("data", paste0(name, ".csv")), stringsAsFactors = TRUE))
rows <- seq(1, 181, by = 20)

answer <- function(table, formula, ours, family, ...) {
  fit <- gam(as.formula(formula), family, read_table(table), method = "REML", ...)
  s <- summary(fit)
  link <- predict(fit, se.fit = TRUE)
  jacobian <- predict(fit, type = "lpmatrix")[rows, ]
  list(
    table = table, formula = formula, family = ours,
    link = unname(link$fit[rows]), se = unname(link$se.fit[rows]),
    sandwich_se = unname(sqrt(rowSums(jacobian %*% vcov(fit, sandwich = TRUE) * jacobian))),
    coef = as.list(s$p.table[, 1]), coef_se = unname(s$p.table[, 2]),
    edf = unname(s$s.table[, 1]), df = unname(s$s.table[, 2]), p = unname(s$s.table[, 4]),
    parametric_p = as.list(s$pTerms.pv), theta = if (ours == "negative_binomial") fit$family$getTheta(TRUE)
  )
}

cases <- list(
  gaussian = answer("ozone", "O3 ~ s(wind, k = 5) + s(ibh, k = 5) + s(ibt) + s(vis) + temp", "gaussian", gaussian()),
  factor = answer("birthwt", "bwt ~ s(age) + s(lwt) + factor(race) + smoke", "gaussian", gaussian()),
  binomial = answer("ozone", "I(O3 > 10) ~ s(dpg) + s(humidity) + temp", "binomial", binomial()),
  poisson = answer("ozone", "O3 ~ s(humidity) + s(vis) + temp + offset(ibt / 500)", "poisson", quasipoisson()),
  negative_binomial = answer("ozone", "O3 ~ s(humidity) + s(vis) + temp", "negative_binomial", nb()),
  gamma = answer("ozone", "O3 ~ s(humidity) + s(vis) + temp", "gamma", Gamma("log"))
)

# Ninety days, of which most are dry and a few very wet. GCV chases the wet ones.
rainy_days <- function(seed) {
  set.seed(seed)
  days <- data.frame(temp = round(rnorm(90, 68, 13)), cloud = round(runif(90, 0, 10), 1))
  days$rain <- round(rbinom(90, 1, 0.35) * rlnorm(90, -2.2, 1.1), 2)
  days$riders <- round(5 * days$temp - 7 * days$cloud - 110 * days$rain + rnorm(90, 0, 80))
  fold <- seq_len(90) %% 5
  loss <- function(fitter) sum(sapply(0:4, function(k) {
    sum((days$riders[fold == k] - predict(fitter(days[fold != k, ]), days[fold == k, ]))^2)
  }))
  smooth <- function(method) loss(function(d) gam(riders ~ s(temp) + s(cloud) + s(rain), data = d, method = method))
  linear <- loss(function(d) lm(riders ~ ., d))
  list(days = days, gcv = smooth("GCV.Cp") / linear, reml = smooth("REML") / linear)
}
tried <- lapply(1:60, rainy_days)  # the one kept is where GCV does worst beside REML

write_json(
  list(
    mgcv_version = as.character(packageVersion("mgcv")), rows = rows - 1, cases = cases,
    rain = tried[[which.max(sapply(tried, function(t) t$gcv / t$reml))]]
  ),
  "tests/reference/additive.json", auto_unbox = TRUE, digits = I(8), dataframe = "columns", null = "null"
)
