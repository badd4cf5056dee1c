// The questions of `breedhouse setup`, each with its evidence and a button for each answer.
import { el, note } from "../frame/dom.js";
import { prose } from "../frame/terms.js";
import { attempt, button, problemBox } from "./forms.js";
import { ask, writeSettings } from "./server.js";
import { refreshAfter } from "./status.js";

export async function drawQuestions(parent) {
  const box = el("div", { id: "questions", "aria-busy": true });
  const problem = problemBox();
  parent.replaceChildren(el("h2", {}, "Questions about your files"), box, problem);
  note(box, "Reading the site's files…");
  await attempt({}, problem, async () => {
    const { questions, version } = await ask("GET", "questions");
    const page = { settings: version };
    const answer = async (title, edits) => {
      await refreshAfter(await writeSettings(title, edits, { page }));
      await drawQuestions(parent); // An answer can raise new questions.
    };
    const proved = questions.filter((question) => question.is_proved);
    const takeAll = button(`Take the ${proved.length} answers that the files prove`, () =>
      attempt(takeAll, problem, () => answer("Take the answers that the files prove", proved.flatMap(({ choices }) => choices[0].edits))), "primary");
    box.replaceChildren(...(proved.length > 1 ? [takeAll] : []), ...questions.map((question) => questionCard(question, answer)));
    if (!questions.length) note(box, "There are none.");
  });
  box.ariaBusy = "false";
}

function questionCard({ text, evidence, choices, is_proved }, answer) {
  const problem = problemBox();
  const card = el("section", { className: "card question-card", "aria-label": text });
  const option = ({ label, edits }, at) => {
    const take = () => (edits.length ? answer(`${text} ${label}`.replaceAll("`", ""), edits) : card.remove());
    const control = button(prose(label), () => attempt(control, problem, take), is_proved && !at ? "primary" : "");
    return control;
  };
  card.append(el("h3", {}, prose(text)), el("p", {}, prose(evidence)), el("div", { className: "actions" }, choices.map(option)), problem);
  return card;
}
