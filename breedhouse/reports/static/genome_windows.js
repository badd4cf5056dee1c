// The columns of the page "Along the genome".
import { explain } from "./frame/terms.js";

explain({
  "sweep rank": "1 is the window that looks most as if selection had raised one haplotype there. Chance does that too.",
  "sweep score": "How far the window stands out from the others in differentiation, lost diversity and long haplotypes.",
  "swept in": "The group that has lost diversity in this window, compared with the rest of its genome.",
  "peak trait": "The trait with the strongest association in this window, whether or not that is significant.",
  "peak training": "The training set in which that association was found.",
  "peak p": "The p-value of that association.",
  "pi a": "Diversity in the first group: the chance that two copies of a marker differ.",
  "pi b": "Diversity in the second group: the chance that two copies of a marker differ.",
  "tajima d a": "Low where the first group's alleles are mostly rare, and high where they are evenly shared.",
  "tajima d b": "Low where the second group's alleles are mostly rare, and high where they are evenly shared.",
  "ihs a": "High where some allele of the first group lies on unusually long haplotypes. About 0.8 is usual.",
  "ihs b": "High where some allele of the second group lies on unusually long haplotypes. About 0.8 is usual.",
  "xpehh": "Above 0 where the first group has the longer haplotypes, and below 0 where the second has.",
});
