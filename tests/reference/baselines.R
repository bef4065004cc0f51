# Writes baselines.json: R's answers for tests/models/test_baselines.py.
# Run from the project's root: Rscript tests/reference/baselines.R
library(mgcv)
library(jsonlite)

read_table <- function(name) na.omit(read.csv(file.path("data", paste0(name, ".csv")), stringsAsFactors = TRUE))

# The additive model: a smooth for each numeric term with ten or more distinct values.
answer <- function(name, text, family = gaussian()) {
  data <- read_table(name)
  linear <- glm(as.formula(text), family, data)
  labels <- attr(terms(linear), "term.labels")
  smooth <- sapply(model.frame(linear)[labels], function(v) is.numeric(v) && length(unique(v)) >= 10)
  formula <- reformulate(ifelse(smooth, sprintf("s(%s)", labels), labels), formula(linear)[[2]])
  additive <- gam(formula, family, data, method = "REML")
  list(
    table = name, formula = text,
    null_deviance = linear$null.deviance, null_aic = AIC(glm(update(formula(linear), . ~ 1), family, data)),
    deviance = deviance(linear), aic = AIC(linear),
    coef = as.list(coef(linear)), se = unname(sqrt(diag(vcov(linear)))),
    additive_deviance = deviance(additive), additive_edf = sum(additive$edf), smooth = I(labels[smooth])
  )
}

cases <- list(
  ozone3 = answer("ozone", "O3 ~ temp + ibh + ibt"),
  ozone = answer("ozone", "O3 ~ ."),
  boston = answer("boston", "medv ~ ."),
  cpus = answer("cpus", "log10(perf) ~ syct + mmin + mmax + cach + chmin + chmax"),
  rock = answer("rock", "log(perm) ~ area + peri + shape"),
  penguins = answer("penguins", "body_mass_g ~ bill_length_mm + bill_depth_mm + flipper_length_mm + sex"),
  iris = answer("iris", "Sepal.Length ~ ."),
  birthwt = answer("birthwt", "factor(low) ~ age + lwt + factor(race) + smoke + ht", binomial()),
  synth = answer("synth.tr", "factor(yc) ~ xs + ys", binomial())
)

ozone <- read_table("ozone")
beyond <- data.frame(temp = c(0, 60, 120), ibh = c(-500, 2000, 8000), ibt = c(-100, 150, 400))
ozone$w <- ozone$wind + 0.5
weighted <- lm(O3 ~ temp + ibh + offset(ibt / 50), ozone, weights = w)
write_json(
  list(
    r_version = R.version.string, mgcv_version = as.character(packageVersion("mgcv")), cases = cases,
    beyond = as.list(beyond), beyond_fit = as.vector(predict(gam(O3 ~ s(temp) + s(ibh) + s(ibt), data = ozone, method = "REML"), beyond)),
    weighted_coef = unname(coef(weighted)), weighted_se = unname(sqrt(diag(sandwich::vcovHC(weighted, "HC1"))))
  ),
  "tests/reference/baselines.json", auto_unbox = TRUE, digits = I(12), pretty = TRUE
)
