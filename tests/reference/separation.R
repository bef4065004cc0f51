# Writes separation.json: R's answers for separated tables, and brglm2's for Firth's estimates.
# Run from the project's root: Rscript tests/reference/separation.R
library(nnet)
library(brglm2)
library(sandwich)
library(jsonlite)

read_table <- function(name) read.csv(file.path("data", paste0(name, ".csv")), stringsAsFactors = TRUE)
flat <- function(x) if (is.matrix(x)) as.vector(t(x)) else as.vector(x)

# Level "rare" has two rows and no events. Level "r" never has class k3.
set.seed(8)
n <- 120
toy <- data.frame(x = round(rnorm(n), 3), g = factor(c("rare", "rare", sample(c("p", "q"), n - 2, TRUE))))
toy <- within(toy, {
  y <- ifelse(g == "rare", 0, as.numeric(x + rlogis(n) > 0))
  h <- factor(sample(c("p", "q", "r"), n, TRUE, c(0.45, 0.4, 0.15)))
  three <- cut(x + rlogis(n), c(-Inf, -0.7, 0.7, Inf), c("k1", "k2", "k3"))
  three[h == "r" & three == "k3"] <- "k2"
  o <- round(runif(n), 3)
  w <- round(runif(n, 0.2, 3), 3)
  id <- rep(1:20, each = 6)
  pair <- rep(1:60, each = 2)
})
housing <- transform(MASS::housing, Sat = factor(Sat, ordered = FALSE))
tables <- list(
  toy = toy, birthwt = read_table("birthwt"), iris = read_table("iris"), housing = housing,
  fgl = read_table("fgl"), penguins = na.omit(read_table("penguins")), esoph = esoph
)
tables$esoph[1:3] <- lapply(esoph[1:3], function(v) factor(as.character(v)))

# Maximum likelihood under separation

logit <- function(formula, data, ...) {
  control <- glm.control(1e-14, 100)
  suppressWarnings(do.call(glm, list(as.formula(formula), binomial, data, ..., control = control)))
}
whole <- logit("y ~ x + g", toy)
rest <- logit("y ~ x + g", droplevels(toy[toy$g != "rare", ]))
kept <- names(coef(rest))
limits <- list(
  terms = kept, coefficients = coef(summary(whole))[kept, ], limits = confint.default(whole)[kept, ],
  plain = vcov(whole)[kept, kept], gain = whole$null.deviance - whole$deviance,
  robust = sandwich(whole)[kept, kept],
  clustered = vcovCL(whole, toy$id, type = "HC0")[kept, kept],
  # The first pair is the rare level, so the limiting model has one cluster fewer.
  pairs = vcovCL(rest, toy$pair[-(1:2)], type = "HC0"),
  sampling = sandwich(logit("y ~ x + g", toy, weights = toy$w))[kept, kept]
)
birthwt <- coef(summary(logit("low ~ age + factor(ftv)", tables$birthwt)))
flowers <- coef(summary(logit('I(Species == "versicolor") ~ .', tables$iris[51:150, ])))

# The limiting model of three classes, as a Poisson model without the cells that are ruled out.
long <- merge(cbind(toy, row = factor(1:n)), data.frame(class = levels(toy$three)))
long <- long[!(long$h == "r" & long$class == "k3"), ]
columns <- model.matrix(~ x + h, long)
columns <- cbind(columns * (long$class == "k2"), (columns * (long$class == "k3"))[, 1:3])
cells <- glm(as.numeric(three == class) ~ 0 + columns + row, poisson, long, control = glm.control(1e-14, 100))
own <- 1:7
three <- list(
  coef = coef(cells)[own], plain = vcov(cells)[own, own],
  robust = vcovCL(cells, long$row, type = "HC0", cadjust = FALSE)[own, own],
  clustered = vcovCL(cells, long$id, type = "HC0")[own, own]
)

# Firth's estimates

firth_logit <- function(formula, data, ...) {
  settings <- list(method = "brglmFit", type = "AS_mean", epsilon = 1e-11, maxit = 5000, slowit = 0.2)
  fit <- do.call(glm, c(list(as.formula(formula), binomial, data, ...), settings))
  stopifnot(fit$converged)
  fit
}
binary <- function(table, formula, theirs = formula, weights = NULL) {
  data <- tables[[table]]
  fit <- firth_logit(theirs, data, weights = if (!is.null(weights)) data[[weights]])
  link <- predict(fit, data[1:3, ], se.fit = TRUE)
  list(
    table = table, formula = formula, options = list(weights = weights), terms = names(coef(fit)),
    coef = flat(coef(fit)), errors = flat(sqrt(diag(vcov(fit)))), link = link$fit, link_errors = link$se.fit
  )
}
several <- function(table, formula, weights = NULL, reference = NULL) {
  data <- tables[[table]]
  classes <- levels(data[[all.vars(as.formula(formula))[1]]])
  fit <- do.call(brmultinom, list(
    as.formula(formula), data, weights = if (is.null(weights)) rep(1, nrow(data)) else data[[weights]],
    ref = if (is.null(reference)) 1 else match(reference, classes),
    type = "AS_mean", epsilon = 1e-9, maxit = 5000, slowit = 0.5
  ))
  stopifnot(fit$converged)
  list(
    table = table, formula = formula, options = list(weights = weights, reference = reference),
    classes = rownames(coef(fit)), terms = colnames(coef(fit)),
    coef = flat(coef(fit)), errors = flat(summary(fit)$standard.errors)
  )
}
firth <- list(
  rare_level = binary("toy", "y ~ x + g"),
  offset = binary("toy", "y ~ x + g + offset(o)"),
  no_intercept = binary("toy", "y ~ x + g - 1"),
  frequencies = binary("toy", "y ~ x + g", weights = "id"),
  birthwt = binary("birthwt", "low ~ age + lwt + factor(race) + smoke + ht"),
  birthwt_separated = binary("birthwt", "low ~ age + factor(ftv)"),
  birthwt_complete = binary("birthwt", "low ~ bwt"),
  counts = binary("esoph", "cbind(ncontrols, ncases) ~ agegp + alcgp", "cbind(ncases, ncontrols) ~ agegp + alcgp"),
  empty_cell = several("toy", "three ~ x + h"),
  reference = several("toy", "three ~ x + h", reference = "k3"),
  housing = several("housing", "Sat ~ Infl + Type + Cont", weights = "Freq", reference = "Low"),
  iris = several("iris", "Species ~ Sepal.Length + Sepal.Width + Petal.Length + Petal.Width"),
  penguins = several("penguins", "species ~ bill_length_mm + island"),
  fgl = several("fgl", "type ~ Na + Mg + Al", reference = "WinF")
)

# Firth's adjustment h (1/2 - p) is the score of h (1 - p) / 2 events and h p / 2 non-events.
# This sandwich counts them as cases too.
fit <- firth_logit("y ~ x + g", toy)
x <- model.matrix(fit)
p <- fitted(fit)
added <- vcov(fit) %*% crossprod(x, x * hatvalues(fit) * ((1 - p)^3 + p^3) / 2) %*% vcov(fit)
sandwiches <- list(robust = sandwich(fit) + added, clustered = vcovCL(fit, toy$id, type = "HC0") + added)

write_json(
  list(
    r_version = R.version.string, brglm2_version = as.character(packageVersion("brglm2")),
    tables = lapply(tables[c("toy", "esoph")], as.list), limits = limits, three = three,
    birthwt = birthwt[rownames(birthwt) != "factor(ftv)6", ], iris = flowers, firth = firth,
    firth_sandwiches = sandwiches
  ),
  "tests/reference/separation.json", auto_unbox = TRUE, digits = I(13), na = "null", null = "null"
)
