# Writes inference.json: R's answers for tests/interpret and tests/inference.
# Run from the project's root: Rscript tests/reference/inference.R
library(nnet)
library(sandwich)
library(jsonlite)

ozone <- read.csv("data/ozone.csv")
ozone$month <- ozone$doy %/% 30
ozone$share <- 1 + (ozone$doy %% 7) / 10
birthwt <- read.csv("data/birthwt.csv")

linear <- lm(O3 ~ temp + ibh, ozone)
weighted <- lm(O3 ~ temp + ibh, ozone, weights = share)
logistic <- glm(low ~ age + lwt + factor(race), binomial, birthwt, epsilon = 1e-14)
smaller <- update(logistic, . ~ . - factor(race))
link <- predict(logistic, birthwt[1:3, ], se.fit = TRUE)

set.seed(1)
network <- nnet(O3 ~ poly(temp, 2) + log(ibh), ozone, size = 2, linout = TRUE, decay = 0.1,
                maxit = 500, trace = FALSE)
heights <- c(500, 2000, 4500)
at_height <- function(ibh) predict(network, data.frame(temp = ozone$temp, ibh = ibh))

write_json(
  list(
    r_version = R.version.string,
    hc1 = vcovHC(linear, "HC1"),
    clustered = vcovCL(linear, ~month, type = "HC1"),
    weighted = vcovHC(weighted, "HC1"),
    logistic = vcovHC(logistic, "HC0"),
    aic = AIC(linear), bic = BIC(linear), loglik = c(logLik(linear)),
    prediction = predict(linear, ozone[1:3, ], interval = "prediction"),
    link = link$fit, link_se = link$se.fit,
    rao = anova(smaller, logistic, test = "Rao")[2, c("Rao", "Pr(>Chi)")],
    wts = network$wts, heights = heights,
    at_means = c(predict(network, data.frame(temp = mean(ozone$temp), ibh = heights))),
    partial = sapply(heights, function(ibh) mean(at_height(ibh))),
    slope = mean(at_height(ozone$ibh + 0.01) - at_height(ozone$ibh - 0.01)) / 0.02
  ),
  "tests/reference/inference.json", auto_unbox = TRUE, digits = I(13)
)
