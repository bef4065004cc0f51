# Writes scripts.json: R's answers for tests/models/test_r_scripts.py.
# Run from the project's root: Rscript tests/reference/scripts.R
# The analyses are of the kinds on nnet's help pages and in chapters 8 and 12 of Venables and
# Ripley, Modern Applied Statistics with S. The code is this project's own.
library(nnet)
library(jsonlite)

read_table <- function(name) read.csv(file.path("data", paste0(name, ".csv")), stringsAsFactors = TRUE)
flowers <- read_table("iris")
rocks <- read_table("rock")
machines <- read_table("cpus")
births <- read_table("birthwt")
patients <- read_table("cushings")
glass <- read_table("fgl")
glass$type <- factor(glass$type, c("WinF", "WinNF", "Veh", "Con", "Tabl", "Head"))

# Samples, each followed by a uniform that shows where the stream was left.
draw <- function(n, size, replace = FALSE) {
  set.seed(3)
  positions <- sprintf("%.0f", sample.int(n, size, replace) - 1) # text keeps all 16 digits
  list(n = sprintf("%.0f", n), size = size, replace = replace, last = I(tail(positions, 12)), then = runif(1))
}
edges <- c(1, 2, 7, 2^15, 2^15 + 1, 2^16, 2^16 + 1, 2^31, 2^31 + 1, 2^32 + 1, 2^48, 4.5e15)
samples <- c(
  lapply(edges, draw, size = 12, replace = TRUE),
  Map(draw, c(0, 1, 5, 50, 214, 32770, 1e7, 1e7 + 1, 2^40), c(0, 1, 0, 25, 214, 12, 2e4, 2e4, 12))
)

# Each analysis fits with `net`, and returns named numbers.
half_of_each_species <- function() unlist(lapply(0:2, function(k) 50 * k + sample(50, 25)))
deal <- function(rows, folds) sample(folds, rows, replace = TRUE)
curvatures <- function(h) eigen(h, symmetric = TRUE)$values
known <- droplevels(patients[patients$Type != "u", ])
unknown <- patients[patients$Type == "u", ]
steroids <- Type ~ log(Tetrahydrocortisone) + log(Pregnanetriol)
speed <- log10(perf) ~ I(log10(syct) - 2) + I(log10(mmin) - 3) + I(log10(mmax) - 4) +
  I(cach / 256) + I(chmin / 100) + I(chmax / 100)

analyses <- list(
  iris_indicators = function(net) {
    x <- as.matrix(flowers[1:4])
    y <- class.ind(flowers$Species)
    used <- half_of_each_species()
    fit <- net(x[used, ], y[used, ], size = 2, rang = 0.1, decay = 5e-4, maxit = 200)
    chosen <- apply(predict(fit, x[-used, ]), 1, which.is.max)
    list(
      value = fit$value, confusion = unclass(table(flowers$Species[-used], factor(chosen, 1:3))),
      curvatures = curvatures(nnetHess(fit, x[used, ], y[used, ]))[1:3],
      held_out_curvatures = curvatures(nnetHess(fit, x[-used, ], y[-used, ]))[1:3]
    )
  },
  iris_factor = function(net) {
    used <- half_of_each_species()
    fit <- net(Species ~ ., flowers[used, ], size = 2, rang = 0.1, decay = 5e-4, maxit = 200)
    chosen <- factor(predict(fit, flowers[-used, ], type = "class"), levels(flowers$Species))
    list(value = fit$value, confusion = unclass(table(flowers$Species[-used], chosen)))
  },
  rock = function(net) {
    fit <- net(log(perm) ~ I(area / 10000) + I(peri / 10000) + shape, rocks,
               size = 3, decay = 1e-3, linout = TRUE, skip = TRUE, maxit = 1000, Hess = TRUE)
    list(value = fit$value, rss = sum(fit$residuals^2), curvatures = curvatures(fit$Hessian)[1:3])
  },
  cpus_test_set = function(net) {
    used <- sample(nrow(machines), 100)
    errors <- sapply(c(0, 3), function(size) {
      fit <- net(speed, machines[used, ], size = size, decay = 0.01, linout = TRUE, skip = TRUE, maxit = 1000)
      predict(fit, machines[-used, ]) - log10(machines$perf[-used])
    })
    list(rmse = sqrt(colMeans(errors^2)))
  },
  cpus_folds = function(net) {
    fold <- deal(nrow(machines), 5)
    squares <- function(decay, k) {
      held <- machines[fold == k, ]
      each <- replicate(2, predict(
        net(speed, machines[fold != k, ], size = 3, decay = decay, linout = TRUE, skip = TRUE, maxit = 1000), held
      )[, 1])
      sum((rowMeans(each) - log10(held$perf))^2)
    }
    list(rmse = sapply(c(0.01, 0.1), function(decay) sqrt(sum(sapply(1:5, squares, decay = decay)) / length(fold))))
  },
  cushings_decays = function(net) {
    fits <- lapply(c(0.001, 0.01, 0.1), function(decay) {
      net(steroids, known, size = 2, skip = TRUE, decay = decay, maxit = 1000)
    })
    list(values = sapply(fits, `[[`, "value"), probabilities = predict(fits[[2]], unknown))
  },
  cushings_average = function(net) {
    fits <- replicate(10, net(steroids, known, size = 3, skip = TRUE, decay = 0.01, maxit = 1000, Hess = TRUE), FALSE)
    list(
      values = sapply(fits, `[[`, "value"),
      log_determinants = sapply(fits, function(fit) determinant(fit$Hessian)$modulus[1]),
      probabilities = Reduce(`+`, lapply(fits, predict, unknown)) / 10
    )
  },
  fgl_folds = function(net) {
    glass[1:9] <- lapply(glass[1:9], function(v) (v - min(v)) / diff(range(v)))
    fold <- deal(nrow(glass), 5)
    p <- matrix(0, nrow(glass), 6)
    for (k in 1:5) for (start in 1:2) {
      fit <- net(type ~ ., glass[fold != k, ], size = 6, decay = 0.01, maxit = 1000)
      p[fold == k, ] <- p[fold == k, ] + predict(fit, glass[fold == k, ]) / 2
    }
    truth <- as.integer(glass$type)
    list(errors = sum(max.col(p, "first") != truth), log_loss = -mean(log(p[cbind(seq_along(truth), truth)])))
  }
)

# Another order of the rows changes only the rounding, so it shows how well R agrees with itself.
# Sorting by a sine shuffles them, and leaves the random stream alone.
run <- function(analysis, most = Inf, shuffle = 0) {
  net <- function(a, b, ..., maxit) {
    turned <- function(d) if (is.null(dim(d))) d else d[order(sin(shuffle * seq_len(nrow(d)))), ]
    nnet(turned(a), turned(b), ..., maxit = min(maxit, most), trace = FALSE)
  }
  set.seed(1)
  lapply(analysis(net), unname)
}
answers <- Map(function(analysis, shuffles) {
  runs <- lapply(0:shuffles, function(k) run(analysis, shuffle = k))
  extreme <- function(pick) Reduce(function(a, b) Map(pick, a, b), runs)
  list(short = run(analysis, 5), long = runs[[1]], spread = Map(`-`, extreme(pmax), extreme(pmin)))
}, analyses, ifelse(endsWith(names(analyses), "_folds"), 10, 100))

# The Hessian on rows that were not fitted, with case weights.
elsewhere <- function(formula, y, ...) {
  set.seed(2)
  fit <- nnet(formula, births[c(TRUE, FALSE), ], size = 1, skip = TRUE, decay = 0.1, maxit = 5, trace = FALSE, ...)
  other <- births[c(FALSE, TRUE), ]
  nnetHess(fit, scale(other[c("age", "lwt")], FALSE, c(10, 100)), y(other), other$ftv + 0.5)
}
hessians <- list(
  "I(bwt / 1000)" = elsewhere(I(bwt / 1000) ~ I(age / 10) + I(lwt / 100), function(d) d$bwt / 1000, linout = TRUE),
  "factor(low)" = elsewhere(factor(low) ~ I(age / 10) + I(lwt / 100), function(d) d$low),
  "factor(race)" = elsewhere(factor(race) ~ I(age / 10) + I(lwt / 100), function(d) class.ind(d$race))
)

# Models with no hidden units, run to their one optimum.
logit <- function(...) multinom(..., reltol = 1e-14, maxit = 5000, trace = FALSE)
low <- logit(low ~ age + lwt + factor(race) + smoke + I(ptl > 0) + ht + ui + factor(pmin(ftv, 2)), births)
types <- logit(steroids, known)
logits <- list(
  birthwt = list(coef = unname(coef(low)), deviance = deviance(low), aic = AIC(low)),
  cushings = list(deviance = deviance(types), probabilities = unname(predict(types, unknown, type = "probs")))
)

write_json(
  list(
    r_version = R.version.string, nnet_version = as.character(packageVersion("nnet")),
    samples = samples, analyses = answers, hessians = hessians, logits = logits
  ),
  "tests/reference/scripts.json", auto_unbox = TRUE, digits = I(13)
)
