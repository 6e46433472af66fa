"use strict";
// Names come from users' files, so they only ever go in as textContent.

const ENDINGS = { success: "reached the goal", refused: "the user refused the goal", quit: "the user quit", timeout: "ran out of turns" };
// Each takes one agent's dialogue, and those of all the agents shown or, if it is alone, of all.
const FILTERS = {
  all: ["all", () => true],
  differ: ["where agents end differently", (one, all) => all.some((each) => each && each.outcome !== one.outcome)],
  success: ["successes", (one) => one.outcome === "success"],
  refused: ["refusals", (one) => one.outcome === "refused"],
  quit: ["quits", (one) => one.outcome === "quit"],
  timeout: ["time-outs", (one) => one.outcome === "timeout"],
  derailed: ["derailments", (one) => one.steps.some((step) => step.by === "user")],
};
const NOTES = { fact: "", answer: "Model's answer: ", agent_text: "Agent: ", repeat: "", reason: "", user_text: "User: ", ending: "" };
const ending = (dialogue) => `${ENDINGS[dialogue.outcome]} on turn ${dialogue.turns}`;

function add(parent, tag, text = "", attributes = {}) {
  const space = tag === "svg" ? "http://www.w3.org/2000/svg" : parent.namespaceURI;
  const node = parent.appendChild(document.createElementNS(space, tag));
  node.textContent = text;
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

// A row for each topic. The rows' dots, joined, are the user's liking from turn to turn.
function showDialogue(pane, agent, dialogue, episode) {
  add(pane, "h4", `${agent}: ${dialogue ? ending(dialogue) : `episode ${episode} wasn't kept`}`);
  if (!dialogue) return add(pane, "p", `To add it: proactive report DIR --dialogues ${episode}`, { class: "note" });
  add(pane, "p", `Episode ${episode}: ${dialogue.task}`, { class: "task" });
  const table = add(pane, "table", "", { class: "walk" });
  const head = table.createTHead().insertRow();
  for (const name of ["Turn", "Topic", "Liking", "US", "Hops"]) add(head, "th", name, { scope: "col" });
  const body = table.createTBody();
  dialogue.steps.forEach((step, n) => {
    const row = add(body, "tr", "", { class: step.by });
    add(row, "td", step.turn ?? step.by);
    const words = add(row, "td");
    add(words, "b", step.topic);
    for (const [kind, speaker] of Object.entries(NOTES)) if (step[kind]) add(words, "small", speaker + step[kind], { class: kind });
    const plot = add(add(row, "td", "", { class: "liking" }), "svg");
    add(plot, "line", "", { x1: "50%", x2: "50%", y1: 0, y2: n + 1 < dialogue.steps.length ? "100%" : 0, class: "neutral" });
    if ("liking" in step) {
      const [x, next] = [`${step.liking}%`, dialogue.steps[n + 1]];
      if (next) add(plot, "line", "", { x1: x, x2: `${next.liking}%`, y1: 0, y2: "100%", class: next.by });
      add(plot, "circle", "", { cx: x, r: 10.5 });
      add(plot, "text", step.liking, { x, y: 4 });
    }
    for (const value of [step.satisfaction, step.hops]) add(row, "td", value ?? "", { class: "number" });
  });
}

function setUp(pager) {
  const part = (selector) => pager.querySelector(selector);
  const agents = JSON.parse(part("script").textContent);
  const { section, episode } = pager.dataset;
  const named = (name) => agents.find(({ agent }) => agent === name);
  const own = Object.keys(agents[0].dialogues);
  const state = { agent: agents[0].agent, other: "", filter: "all", episode: own.includes(episode) ? episode : own[0] };
  const menus = Object.keys(state);
  const address = () => `#${new URLSearchParams({ section, ...state })}`;
  const chosen = () => [named(state.agent), named(state.other)].filter(Boolean);

  function matches() {
    const [first, second] = chosen();
    const compared = (id) => (second ? [first, second] : agents).map(({ dialogues }) => dialogues[id]);
    return Object.keys(first.dialogues).filter((id) => FILTERS[state.filter][1](first.dialogues[id], compared(id)));
  }

  function show() {
    const [found, { dialogues }, panes] = [matches(), named(state.agent), part(".panes")];
    const place = found.indexOf(state.episode) + 1;
    part(".episode").replaceChildren();
    for (const id of place ? found : [state.episode, ...found]) {
      add(part(".episode"), "option", dialogues[id] ? `${id}: ${dialogues[id].task}, ${ending(dialogues[id])}` : id, { value: id });
    }
    for (const name of menus) part(`.${name}`).value = state[name];
    part(".position").textContent = place ? `${place} of ${found.length}` : `The same user as before, who isn't one of the ${found.length} that match.`;
    panes.replaceChildren();
    for (const each of chosen()) showDialogue(add(panes, "article"), each.agent, each.dialogues[state.episode], state.episode);
  }

  // The address holds the state, so that Back, a reload and a link all bring it back.
  function change(changes) {
    if (location.hash !== address()) history.replaceState(null, "", address());
    Object.assign(state, changes);
    if (changes.filter && !matches().includes(state.episode)) state.episode = matches()[0] ?? state.episode;
    if (location.hash !== address()) history.pushState(null, "", address());
    show();
  }

  function follow() {
    const asked = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
    if (asked.section !== section || !named(asked.agent) || !Object.hasOwn(FILTERS, asked.filter)) return;
    Object.assign(state, { agent: asked.agent, other: named(asked.other)?.agent ?? "", filter: asked.filter, episode: asked.episode });
    reveal(pager);
    show();
    pager.scrollIntoView();
  }

  add(part(".other"), "option", "nobody", { value: "" });
  for (const { agent } of agents) for (const menu of [".agent", ".other"]) add(part(menu), "option", agent, { value: agent });
  for (const [value, [text]] of Object.entries(FILTERS)) add(part(".filter"), "option", text, { value });
  for (const name of menus) part(`.${name}`).addEventListener("change", ({ target }) => change({ [name]: target.value }));
  for (const [button, step] of [[".previous", -1], [".next", 1]]) {
    part(button).addEventListener("click", () => {
      const found = matches();
      if (found.length) change({ episode: found.at((found.indexOf(state.episode) + step) % found.length) });
    });
  }
  part(".permalink").addEventListener("click", async () => {
    const link = new URL(address(), location.href).href;
    const copied = await navigator.clipboard?.writeText(link).then(() => true, () => false);
    part(".position").textContent = `${copied ? "Copied" : "The link is"} ${link}`;
  });
  addEventListener("hashchange", follow);
  addEventListener("pageshow", follow);
  show();
}

function reveal(node) {
  for (let fold = node; (fold = fold?.closest("details")); fold = fold.parentElement) fold.open = true;
}

const resized = new ResizeObserver((changes) => {
  for (const { target } of changes) target.classList.toggle("wider", target.scrollWidth > target.clientWidth);
});
document.querySelectorAll(".scroll").forEach((table) => resized.observe(table));
document.querySelectorAll(".pager").forEach(setUp);
for (const link of document.querySelectorAll("nav a")) link.addEventListener("click", () => reveal(document.querySelector(link.hash)));
reveal(document.getElementById(location.hash.slice(1)));
