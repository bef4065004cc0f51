# Writes families.json: the answers of glm, glm.nb, polr and gam, for tests/families.
# Run from the project's root: Rscript tests/reference/families.R
library(MASS)
library(mgcv)
library(jsonlite)

plain <- function(table) data.frame(lapply(table, function(v) if (is.factor(v)) as.character(v) else v))
tables <- list(quine = plain(quine), esoph = plain(esoph), menarche = menarche)
tables$esoph$n <- with(tables$esoph, ncases + ncontrols)
bundled <- function(name) na.omit(read.csv(paste0("data/", name, ".csv")))
table_of <- function(name) {
  table <- if (name %in% names(tables)) tables[[name]] else bundled(name)
  if (name == "housing") table$Sat <- ordered(table$Sat, c("Low", "Medium", "High"))
  table
}

exact <- glm.control(epsilon = 1e-14, maxit = 200)
case <- function(table, formula, family, weights = NULL, weights_type = NULL) {
  data <- table_of(table)
  data$.w <- if (is.null(weights)) rep(1, nrow(data)) else data[[weights]]
  form <- as.formula(formula)
  fit <- switch(family,
    negative_binomial = glm.nb(form, data, weights = .w, control = glm.control(1e-12, 200)),
    ordinal = polr(form, data, weights = .w, control = list(reltol = 1e-16, maxit = 5000)),
    glm(form, switch(family, gamma = Gamma("log"), family), data, weights = .w, control = exact)
  )
  found <- list(
    table = table, formula = formula, family = family, weights = weights, weights_type = weights_type,
    fitted = unname(fitted(fit)), loglik = as.numeric(logLik(fit)), aic = AIC(fit), deviance = deviance(fit)
  )
  if (family == "ordinal") return(found)
  pearson <- sum(residuals(fit, "pearson")^2) / df.residual(fit)
  errors <- sqrt(diag(summary(fit)$cov.unscaled))
  c(found, list(
    null_deviance = fit$null.deviance, dispersion = if (is.null(fit$theta)) pearson else fit$theta,
    coef = as.list(coef(fit)), unscaled_errors = as.list(errors)
  ))
}

cases <- list(
  claims = case("insurance", "Claims ~ factor(District) + Group + Age + offset(log(Holders))", "poisson"),
  days = case("quine", "Days ~ Eth + Sex + Age + Lrn", "poisson"),
  repeated = case("birthwt", "ftv ~ age + lwt", "poisson", "race", "frequency"),
  days_nb = case("quine", "Days ~ Eth * Sex + Age + Lrn", "negative_binomial"),
  ozone_nb = case("ozone", "O3 ~ temp + ibh + offset(log(humidity))", "negative_binomial"),
  speed = case("cpus", "perf ~ log(syct) + mmax + cach", "gamma"),
  price = case("boston", "medv ~ lstat + rm + offset(log(dis))", "gamma"),
  cancers = case("esoph", "cbind(ncases, ncontrols) ~ agegp + tobgp + alcgp", "binomial"),
  trials = case("menarche", "cbind(Menarche, Total - Menarche) ~ Age", "binomial"),
  shares = case("menarche", "I(Menarche/Total) ~ Age", "binomial", "Total"),
  births = case("birthwt", "low ~ age + lwt + smoke", "binomial"),
  housing = case("housing", "Sat ~ Infl + Type + Cont", "ordinal", "Freq"),
  visits = case("birthwt", "ordered(pmin(ftv, 3)) ~ I(age/10) + smoke + offset(lwt/100)", "ordinal")
)

smooth <- function(table, response, terms, family, theirs, offset = "") {
  data <- table_of(table)
  data$.y <- eval(str2lang(response), data)
  form <- paste(".y ~", paste0("s(", terms, ")", collapse = " + "), offset)
  fit <- gam(as.formula(form), theirs, data, method = "REML")
  if (family == "gamma") {  # REML has two optima here, and mgcv's own start finds the worse one
    rough <- gam(as.formula(form), theirs, data, method = "REML", in.out = list(sp = fit$sp / 100, scale = fit$scale))
    stopifnot(rough$gcv.ubre < fit$gcv.ubre - 1)
    fit <- rough
  }
  explained <- summary(fit)$dev.expl
  if (family == "ordinal") {  # mgcv's own deviance for ocat is not the likelihood's
    chances <- predict(fit, type = "response")[cbind(seq_len(nrow(data)), data$.y)]
    explained <- 1 - sum(log(chances)) / sum(log(prop.table(table(data$.y))[data$.y]))
  }
  formula <- paste(response, "~", paste(terms, collapse = " + "), offset)
  list(table = table, formula = formula, family = family, explained = explained)
}

additive <- list(
  poisson = smooth("ozone", "O3", c("temp", "ibh", "dpg"), "poisson", poisson()),
  exposure = smooth("ozone", "O3", c("temp", "vis"), "poisson", poisson(), "+ offset(log(humidity))"),
  negative_binomial = smooth("ozone", "O3", c("ibh", "vis"), "negative_binomial", nb()),
  gamma = smooth("boston", "medv", c("lstat", "rm", "dis"), "gamma", Gamma("log")),
  binomial = smooth("menarche", "cbind(Menarche, Total - Menarche)", "Age", "binomial", binomial()),
  ordinal = smooth("ozone", "1 + (O3 > 5) + (O3 > 10) + (O3 > 20)", c("temp", "dpg"), "ordinal", ocat(R = 4))
)
additive$ordinal$formula <- "I(1 + (O3 > 5) + (O3 > 10) + (O3 > 20)) ~ temp + dpg"

write_json(
  list(tables = tables, cases = cases, additive = additive), "tests/reference/families.json",
  digits = 11, auto_unbox = TRUE, dataframe = "columns", null = "null"
)
