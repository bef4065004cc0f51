# Writes contrasts.json: emmeans' answers for tests/interpret/test_contrasts.py.
# Run from the project's root: Rscript tests/reference/contrasts.R
library(nnet)
library(emmeans)
library(jsonlite)

penguins <- na.omit(read.csv("data/penguins.csv", stringsAsFactors = TRUE, na.strings = c("", "NA")))
linear <- lm(body_mass_g ~ species * sex + poly(flipper_length_mm, 2, raw = TRUE) + sex:flipper_length_mm, penguins)
columns <- function(result) {
  table <- as.data.frame(summary(result, infer = TRUE))
  at <- match("SE", names(table))
  list(estimate = table[[at - 1]], std_error = table$SE, p_value = table$p.value)
}
by_sex <- emmeans(linear, ~ species | sex)
ages <- emmeans(linear, ~ flipper_length_mm | sex, at = list(flipper_length_mm = c(190, 210)))

# emmeans averages over a balanced grid, as this table's 72 rows do once they are weighted alike.
housing <- MASS::housing
logit <- multinom(Sat ~ Infl + Type + Cont, housing, weights = Freq, Hess = TRUE, trace = FALSE, reltol = 1e-14)
cell <- emmeans(logit, ~ Infl | Sat, at = list(Type = "Tower", Cont = "High"), df = Inf)
gap <- c("High:InflHigh" = 1, "Medium:InflHigh" = -1)
two <- rbind(c(1, -1, 0, 0), c(0, 0, 1, -1))
both <- c("High:InflHigh", "Medium:InflHigh", "High:ContHigh", "Medium:ContHigh")
estimates <- setNames(as.vector(t(coef(logit))), rownames(vcov(logit)))
wald <- function(matrix, names) {
  gaps <- matrix %*% estimates[names]
  drop(t(gaps) %*% solve(matrix %*% vcov(logit)[names, names] %*% t(matrix), gaps))
}

write_json(list(
  means = columns(by_sex),
  reference = columns(contrast(by_sex, "trt.vs.ctrl", adjust = "none")),
  sequential = columns(contrast(by_sex, "consec", adjust = "holm")),
  tukey = columns(contrast(by_sex, "revpairwise")),
  bonferroni = columns(contrast(by_sex, "revpairwise", adjust = "bonferroni")),
  two_values = columns(contrast(ages, "consec", adjust = "none")),
  trends = columns(emtrends(linear, ~ flipper_length_mm | sex, "flipper_length_mm", delta.var = 1e-5, at = list(flipper_length_mm = c(190, 210)))),
  chances = columns(cell),
  chance_gaps = columns(contrast(cell, "revpairwise", adjust = "none")),
  one = wald(t(gap), names(gap)), two = wald(two, both)
), "tests/reference/contrasts.json", digits = 11, auto_unbox = TRUE)
