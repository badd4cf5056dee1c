// Starts the report. Each of these modules adds its views, blocks or listeners as it loads.
import { start } from "./frame/views.js";
import "./frame/blocks.js";
import "./frame/printing.js";
import "./charts/chart.js";
import "./charts/hover.js";
import "./clones/clone.js";
import "./clones/compare.js";
import "./clones/ranks.js";
import "./clones/records.js";
import "./clones/search.js";
import "./editing/start.js";
import "./glossary.js";
import "./index/index.js";
import "./index/sliders.js";
import "./season.js";
import "./shortlist.js";
import "./trials/records.js";
import "./trials/trial.js";

start();
