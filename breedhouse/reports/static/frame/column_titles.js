// What a column is called on the page. Downloads and addresses keep the names that the warehouse has.
import { SITE } from "./chunks.js";

const TITLES = new Map(Object.entries({
  auc: "AUC",
  baseline_rmse: "baseline RMSE",
  best_tenth: "change in the best 10 %",
  best_tenth_in_sds: "the same in genetic SDs",
  chrom: "chromosome",
  ci_high: "95 % interval to",
  ci_low: "95 % interval from",
  col: "column",
  cv_residual: "error CV (%)",
  either_way: "may be reversed",
  fst: "F_ST",
  fst_hudson: "Hudson's F_ST",
  gebv: "GEBV",
  h2: "heritability",
  h2_phenotypic: "heritability without DNA",
  het_expected: "expected heterozygosity",
  het_observed: "observed heterozygosity",
  ibs: "IBS",
  index_name: "index",
  ihs_a: "iHS a",
  ihs_b: "iHS b",
  is_outside: "unlike the training scans",
  is_training: "used for training",
  is_written: "final",
  lrt: "likelihood ratio",
  maf: "MAF",
  model_training: "training set",
  n_cols: "columns",
  n_outside: "unusual plots",
  over_checks: "difference from checks",
  over_trial: "difference from all entries",
  p_adjusted: "adjusted p value",
  p_beats_checks: "chance to beat the checks",
  p_meets: "chance to meet it",
  p_top: "chance to be among the best",
  pi: "π",
  pi_a: "π a",
  pi_b: "π b",
  planned_progeny: "change in the progeny",
  pos: "position (bp)",
  progeny_predicted: "expected mean of the progeny",
  r2: "R²",
  rank_from: "best likely rank",
  rank_to: "worst likely rank",
  rmse: "RMSE",
  rpd: "RPD",
  same_as: "likely duplicates",
  sd: "SD",
  sd_genetic: "genetic SD",
  se: "standard error",
  start_bp: "start (bp)",
  tajima_d_a: "Tajima's D a",
  tajima_d_b: "Tajima's D b",
  training: "training set",
  ts_tv: "Ts/Tv",
  xpehh: "XP-EHH",
}));

/** Ours are in words; a trait's name stays as it is written. */
export function columnTitle(name) {
  if (SITE.traits.includes(name) || name.includes(" ")) return name;
  if (name.startsWith("released_")) return `${columnTitle(name.replace("released_", ""))} in the release`;
  return TITLES.get(name) ?? name
    .replace(/^(n|is)_/, "")
    .replace(/^var_(.*)/, "$1_variance")
    .replace(/.*_se$/, "its_standard_error")
    .replaceAll("_", " ");
}
