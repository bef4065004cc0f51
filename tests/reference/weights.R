# Rscript tests/reference/weights.R, from the repository's root
library(jsonlite)
cars <- MASS::Insurance
cars[c("Group", "Age")] <- lapply(cars[c("Group", "Age")], as.character)
fit <- lm(I(Claims / Holders) ~ factor(District) + Group + Age, cars, weights = Holders)
limits <- function(interval) unname(predict(fit, cars[1:5, ], interval = interval, weights = cars$Holders[1:5]))
write_json(
  list(
    data = cars,
    p_values = drop1(fit, test = "F")[-1, "Pr(>F)"],
    errors = as.list(sqrt(diag(vcov(fit)))),
    loglik = c(logLik(fit)), aic = AIC(fit), bic = BIC(fit),
    confidence = limits("confidence"), prediction = limits("prediction")
  ),
  "tests/reference/weights.json", digits = NA, auto_unbox = TRUE, dataframe = "columns"
)
