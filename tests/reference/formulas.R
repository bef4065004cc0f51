# Writes formulas.json: R's model matrices. Run from the project's root:
#   Rscript tests/reference/formulas.R
suppressMessages({library(splines); library(jsonlite)})
invisible(Sys.setlocale("LC_COLLATE", "en_US.UTF-8"))
set.seed(1)

draw <- function(n) {
  pick <- function(values) sample(rep(values, length.out = n))
  data.frame(
    y = round(rnorm(n, 10), 2), x = round(runif(n, 1, 9), 2), z = round(rnorm(n), 2),
    Sepal.Width = round(runif(n, 2, 4), 1), lambda = round(runif(n, 0.1, 0.9), 2),
    `body mass` = round(runif(n, 3, 6), 1), k = pick(c(1, 2, 3, 10)),
    m = replace(round(runif(n, 1, 5), 1), 3, NA), g = pick(c("a", "b", "c")),
    h = pick(c("u", "v")), fruit = pick(c("apple", "Banana", "cherry", NA)), b = pick(c(TRUE, FALSE)),
    f = factor(pick(c("low", "mid", "high")), c("low", "mid", "high")),
    o = ordered(pick(c("s", "m", "l", "xl", "xxl")), c("s", "m", "l", "xl", "xxl")),
    check.names = FALSE
  )
}
data <- draw(20)
new <- draw(5)
new$x[1:2] <- c(-0.5, 12)  # beyond the splines' boundary

written <- c(
  "y ~ 1", "y ~ x", "~ x + g", "y ~ .", "y ~ . - z", "y ~ . - m - fruit", "scale(y) ~ .",
  "log(Sepal.Width) ~ .", "y + z ~ x", "y/10 ~ x", "cbind(y, z) ~ .", "y ~ y + x", "log(y) ~ y + x",
  "g ~ x + h", "y ~ I(k^2)", "y ~ I(2*x^2 + 1)", "y ~ I(-x^2) + I(2^-z) + I(x^2^0.5)",
  "y ~ I(x/2 - z*3) + I((x + z)/2)", "y ~ I(x %% 2) + I(x %/% 2) + I(-z %% 1)", "y ~ I(x**2)",
  "y ~ I(x > 5)", "y ~ (x > 5) + (z <= 0)", "y ~ I(x > 3 & z < 0 | b)", "y ~ I(!b) + I(!x > 5)",
  "y ~ I(m > 3 & b) + I(m > 3 | b)", "y ~ I(m > 3 | TRUE)", "y ~ I(g == 'a') + I(g != \"b\")",
  "y ~ I(k %in% c(1, 2)) + I(g %in% c('a', 'c'))", "y ~ I(o > 'm')", "y ~ I(x * (z > 0))",
  "y ~ I(b + 1) + I(x + 1e-4) + I(100000 * x) + I(x * 1234.5)", "y ~ I(k %in% 1:2)",
  "y ~ log(x) + log(x, 2) + log(x, base = 10) + log2(x) + log10(x) + log1p(x)",
  "y ~ sqrt(x) + exp(z) + expm1(z) + abs(z) + sign(z)", "y ~ log(Sepal.Width) + log(lambda)",
  "y ~ sin(x) + cos(2*pi*x/12) + tan(z) + tanh(z) + atan(z) + asin(lambda) + acos(lambda)",
  "y ~ floor(x) + ceiling(x) + round(x) + round(pi * z, 1) + trunc(z)", "y ~ qlogis(lambda) + plogis(z)",
  "y ~ pmin(x, 5) + pmax(x - 3, 0, z)", "y ~ pmax(m, 2)", "y ~ pmax(m, 2, na.rm = TRUE)",
  "y ~ ifelse(z > 0, x, 0)", "y ~ ifelse(z > 0, 'up', 'down')", "y ~ ifelse(is.na(m), 0, m) + is.na(m)",
  "y ~ ifelse(m > 3, TRUE, FALSE)", "y ~ as.numeric(f) + as.integer(b) + as.numeric(factor(k))",
  "y ~ I(x - mean(x))", "y ~ I((x - min(x))/(max(x) - min(x))) + I(z/sd(z)) + I(x > median(x))",
  "y ~ cut(x, 3)", "y ~ cut(z, c(-Inf, 0, 1, Inf))", "y ~ cut(x, c(0, 3, 6, 9), right = FALSE)",
  "y ~ cut(x, breaks = seq(0, 10, by = 5), labels = c('lo', 'hi'))", "y ~ cut(x, 4, labels = FALSE)",
  "y ~ cut(x, quantile(x), include.lowest = TRUE)", "y ~ cut(1000 * x, 3)",
  "y ~ cut(x, 3, ordered_result = TRUE)", "y ~ factor(k)", "y ~ as.factor(k)", "y ~ factor(k/4)",
  "y ~ factor(k, levels = c(10, 3, 2, 1))", "y ~ factor(k, labels = c('p', 'q', 'r', 's'))",
  "y ~ factor(g, levels = c('c', 'b', 'a'))", "y ~ factor(b)", "y ~ factor(f)", "y ~ ordered(k)",
  "y ~ factor(g, ordered = TRUE)", "y ~ factor(o, ordered = FALSE)", "y ~ relevel(f, 'mid')",
  "y ~ relevel(factor(g), ref = 'c')", "y ~ relevel(factor(k), ref = '10')", "y ~ relevel(f, 3)",
  "y ~ interaction(g, h)", "y ~ interaction(h, b, sep = '_')", "y ~ C(f, sum)", "y ~ C(f, contr.helmert)",
  "y ~ addNA(fruit)", "y ~ factor(fruit, exclude = NULL)", "y ~ addNA(g, ifany = TRUE)",
  "y ~ addNA(m > 3)", "y ~ factor(fruit, exclude = c('apple', NA))",
  "y ~ factor(fruit, c('cherry', NA), c('c', 'none'), NULL)", "y ~ I(fruit %in% c('apple', NA))",
  "y ~ round(x, 1) + round(lambda, 1) + round(z, 1) + round(100 * x, -1)", "y ~ floor(log(100 * k, 10))",
  "y ~ poly(x, 1)", "y ~ poly(x, 2)", "y ~ poly(x, degree = 4)", "y ~ poly(x, 2, raw = TRUE)",
  "y ~ poly(x, 3, raw = T)", "y ~ poly(x, z, degree = 2)", "y ~ poly(x, 2) + m", "y ~ poly(log(Sepal.Width), 2):h",
  "y ~ bs(x)", "y ~ bs(x, df = 4)", "y ~ bs(x, df = 5, intercept = TRUE)", "y ~ bs(x, knots = c(4, 6), degree = 2)",
  "y ~ bs(pmax(k, 3), df = 5)", "y ~ bs(pmin(k, 2), df = 5)", "y ~ ns(pmax(k, 3), 3)",
  "y ~ bs(m, 4)", "y ~ bs(x, df = 3, degree = 1)", "y ~ ns(x)", "y ~ ns(x, df = 3)", "y ~ ns(x, 4, intercept = TRUE)",
  "y ~ ns(x, knots = 5)", "y ~ ns(m, 2)", "y ~ ns(x, 3, Boundary.knots = c(2, 8))", "y ~ ns(x, 2) * h",
  "y ~ scale(x)", "y ~ scale(m)", "y ~ scale(x) + m", "y ~ scale(x, scale = FALSE)", "y ~ scale(x, center = FALSE)",
  "y ~ scale(x, 5, 2)", "y ~ I(scale(x)^2)", "y ~ scale(cbind(x, z))", "y ~ cbind(x, z)", "y ~ cbind(x, z^2)",
  "y ~ x + offset(z)", "y ~ offset(log(m)) + g + offset(z)", "y ~ g", "y ~ fruit", "y ~ f", "y ~ o", "y ~ b",
  "y ~ b - 1", "y ~ 0 + g + h", "y ~ -1 + x + g", "y ~ x - 1 + 1", "y ~ o - 1", "y ~ b:x + g - 1", "y ~ x:g + x:b - 1",
  "y ~ g:f", "y ~ h:g + g", "y ~ g + h:g", "y ~ g*h", "y ~ g*h - g", "y ~ g/x", "y ~ (x + z)/h", "y ~ g/h/x",
  "y ~ x %in% g", "y ~ g + x %in% g", "y ~ (x + z) %in% (h + b)", "y ~ (x + z + g)^2", "y ~ (x + h + z + b)^3",
  "y ~ (h + b)*(x + z)", "y ~ x:z + x + z", "y ~ x:x", "y ~ x^2", "y ~ o:x + f", "y ~ `body mass` * h + log(`body mass`)"
)

atoms <- c("x", "z", "g", "h", "b", "f", "log(x)", "poly(z, 2)")
random_terms <- function(depth) {
  if (depth == 0) return(sample(atoms, 1))
  operator <- sample(c("+", "+", "+", "*", ":", "/", "%in%", "-", "^"), 1)
  if (operator == "^") return(sprintf("(%s + %s)^2", random_terms(depth - 1), random_terms(0)))
  text <- paste(random_terms(depth - 1), operator, random_terms(sample(depth, 1) - 1))
  if (runif(1) < 0.5) sprintf("(%s)", text) else text
}
generated <- character()
while (length(generated) < 120) {
  text <- paste("y ~", random_terms(3), if (runif(1) < 0.25) "- 1" else "")
  if (ncol(model.matrix(as.formula(text), data)) %in% 2:24) generated <- union(generated, trimws(text))
}

# One fixed weighted sum of each column stands for the column, which keeps the file small.
digest <- function(x) I(unname(colSums(as.matrix(x) * sin(seq_len(NROW(x))))))

describe <- function(text, contrasts = NULL, rows = NULL) {
  frame <- suppressWarnings(do.call(model.frame, list(as.formula(text), data, subset = rows)))
  terms <- terms(frame)
  x <- suppressWarnings(model.matrix(terms, frame, contrasts))
  y <- model.response(frame)
  case <- list(
    formula = text, contrasts = contrasts, subset = rows - 1, columns = I(colnames(x)),
    rows = I(as.integer(rownames(x)) - 1), sums = digest(x),
    terms = I(attr(terms, "term.labels")[unique(attr(x, "assign"))]),
    response = if (is.numeric(y)) digest(y),
    offset = if (!is.null(model.offset(frame))) digest(model.offset(frame))
  )
  # R learns these again from new data, so there it is no reference.
  if (is.null(rows) && !grepl("mean\\(|min\\(x\\)|cut\\(|I\\(scale|as.numeric|scale\\(x, 5|y ~ y", text)) {
    right <- delete.response(terms)
    levels <- .getXlevels(terms, frame)
    again <- suppressWarnings(model.frame(right, new, na.action = na.pass, xlev = levels))
    x <- model.matrix(right, again, attr(x, "contrasts"))
    case$new_complete <- I(complete.cases(x))
    x[!complete.cases(x), ] <- 0
    case$new_sums <- digest(x)
    case$predvars <- I(vapply(as.list(attr(right, "predvars"))[-1], deparse1, "", control = c("niceNames", "digits17")))
    case$xlevels <- lapply(levels, I)
    case$coding <- Filter(is.character, attr(x, "contrasts"))
  }
  Filter(length, case)
}

cases <- c(
  lapply(c(written, generated), describe),
  lapply(c("contr.sum", "contr.helmert", "contr.poly", "contr.SAS", "contr.treatment"), function(name)
    describe("y ~ g * x + o + b", list(g = name, o = name, b = name))),
  list(describe("y ~ scale(x) + poly(z, 2) + g + m", rows = which(data$g != "a")),
       describe("y ~ x + h", rows = c(5, 1, 1, 2, 9, 12)))
)

labels <- c("a b", "ab", "a_b", "a-b", "A", "a", "B", "_x", "1", "10", "2", "\u00e9", "e", "f", "a.b",
            "<5", ">5", "+", "-", "hid", "hId", "hEd", "Hid", "a1", "(a", "a,b", "$", "%", "\u00c9t\u00e9", "Zoo")
updates <- list(
  c("y ~ x", ". ~ . + z"), c("y ~ x * g + offset(z)", ". ~ . - x:g + log(z)"), c("y ~ x", "log(.) ~ . - x"),
  c("y ~ x + z - 1", "~ .^2"), c("y ~ x + z", "w ~ . * g"), c("y ~ x - 1", ". ~ . + 1"), c("y ~ x + g", ". ~ 1")
)

lines <- c(
  r_version = toJSON(R.version.string, auto_unbox = TRUE),
  data = toJSON(as.list(data), na = "null"), new = toJSON(as.list(new), na = "null"),
  sorted = toJSON(sort(labels)),
  updates = toJSON(lapply(updates, function(u) c(u, deparse1(update(as.formula(u[1]), as.formula(u[2])))))),
  cases = paste0("[\n", paste(vapply(cases, toJSON, "", auto_unbox = TRUE, digits = I(13)), collapse = ",\n"), "\n]")
)
writeLines(c("{", paste0('"', names(lines), '": ', lines, collapse = ",\n"), "}"), "tests/reference/formulas.json")
