# Writes linear.json: the tables and tests of lm, glm, glm.nb and polr, for tests/models/test_linear.py.
# Run from the project's root: Rscript tests/reference/linear.R
library(MASS)
library(sandwich)
library(jsonlite)

bundled <- function(name) na.omit(read.csv(paste0("data/", name, ".csv")))
plain <- function(table) data.frame(lapply(table, function(v) if (is.factor(v)) as.character(v) else v))
births <- bundled("birthwt")
tables <- list(quine = plain(quine), esoph = plain(esoph))
exact <- glm.control(epsilon = 1e-14, maxit = 200)

fit_of <- function(formula, family, data) {
  form <- as.formula(formula)
  theirs <- switch(family, gamma = quote(Gamma("log")), as.name(family))
  eval(switch(family,
    gaussian = bquote(lm(.(form), .(data))),
    negative_binomial = bquote(glm.nb(.(form), .(data), control = glm.control(1e-12, 200))),
    ordinal = bquote(polr(.(form), .(data), Hess = TRUE, control = list(reltol = 1e-16, maxit = 5000))),
    bquote(glm(.(form), .(theirs), .(data), control = exact))
  ))
}

# `test` is that of R's anova. Each term is dropped, and then the terms are added in turn.
case <- function(table, response, terms, family, test, groups) {
  data <- if (table %in% names(tables)) tables[[table]] else bundled(table)
  with_terms <- function(own) fit_of(paste(response, "~", paste(c("1", own), collapse = " + ")), family, data)
  fit <- with_terms(terms)
  p_values <- function(fits) {
    found <- do.call(anova, if (family == "negative_binomial") fits else c(fits, test = test))
    found[-1, ncol(found)]
  }
  coefs <- coef(summary(fit))
  found <- list(
    table = table, formula = paste(response, "~", paste(terms, collapse = " + ")), family = family,
    labels = rownames(coefs), coefficients = unname(coefs), groups = groups,
    drop1 = sapply(terms, function(term) p_values(list(with_terms(setdiff(terms, term)), fit))),
    anova = p_values(lapply(0:length(terms), function(k) with_terms(head(terms, k)))),
    clustered = unname(vcovCL(fit, data[[groups]], type = if (family %in% c("ordinal", "binomial") && table == "birthwt") "HC0" else "HC1"))
  )
  if (!startsWith(family, "quasi") && family != "gamma") found$step <- I(attr(terms(stepAIC(fit, trace = 0)), "term.labels"))
  if (family == "negative_binomial") found$theta <- c(fit$theta, fit$SE.theta)
  found
}

usual <- c("I(age/10)", "I(lwt/100)", "factor(race)", "smoke")
school <- c("Eth", "Sex", "Age", "Lrn")
cancer <- c("agegp", "tobgp", "alcgp")
cases <- list(
  lm = case("birthwt", "bwt", usual, "gaussian", "F", "age"),
  logit = case("birthwt", "low", usual, "binomial", "Chisq", "age"),
  binary_quasi = case("birthwt", "low", usual, "quasibinomial", "F", "age"),
  gamma = case("birthwt", "bwt", usual, "gamma", "F", "age"),
  ordinal = case("birthwt", "ordered(pmin(ftv, 3))", usual, "ordinal", "Chisq", "age"),
  poisson = case("quine", "Days", school, "poisson", "Chisq", "Days"),
  quasipoisson = case("quine", "Days", school, "quasipoisson", "F", "Days"),
  negative_binomial = case("quine", "Days", school, "negative_binomial", "Chisq", "Days"),
  trials = case("esoph", "cbind(ncases, ncontrols)", cancer, "binomial", "Chisq", "ncontrols"),
  quasibinomial = case("esoph", "cbind(ncases, ncontrols)", cancer, "quasibinomial", "F", "ncontrols")
)
cases$binary_quasi$clustered <- NULL

no_intercept <- lapply(
  list(
    c("bwt ~ lwt + age - 1", "gaussian"), c("low ~ lwt + smoke - 1", "binomial"),
    c("ftv ~ factor(race) + age - 1", "poisson"), c("bwt ~ log(lwt) - 1", "gamma"),
    c("ftv ~ age - 1", "negative_binomial")
  ),
  function(call) {
    coefs <- coef(summary(fit_of(call[1], call[2], births)))
    list(formula = call[1], family = call[2], labels = I(rownames(coefs)), coefficients = unname(coefs))
  }
)

small <- lm(bwt ~ lwt, births)
added <- add1(small, ~ . + age + smoke + factor(race), test = "F")
write_json(
  list(tables = tables, cases = cases, no_intercept = no_intercept, add1 = unname(as.matrix(added[-1, 5:6]))),
  "tests/reference/linear.json", digits = I(10), auto_unbox = TRUE, dataframe = "columns"
)
