"use strict";
// Names come from users' files, so they only ever go in as textContent.

const ENDINGS = { success: "reached the goal", quit: "the user quit", timeout: "ran out of turns" };

function add(parent, tag, text = "", attributes = {}) {
  const space = tag === "svg" ? "http://www.w3.org/2000/svg" : parent.namespaceURI;
  const node = parent.appendChild(document.createElementNS(space, tag));
  node.textContent = text;
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

// values[t] is the value at turn t, or null. Turns on which the user derailed are marked.
function chart(parent, title, values, turns, [bottom, top], digits) {
  const known = values.filter((value) => value !== null);
  if (!known.length) return;
  [bottom, top] = [Math.min(bottom, ...known), Math.max(top, ...known)];
  const last = values.length - 1;
  const x = (turn) => 38 + (290 * turn) / last;
  const y = (value) => 118 - (92 * (value - bottom)) / (top - bottom);
  const svg = add(parent, "svg", "", { viewBox: "0 0 340 140", role: "img", "aria-label": title });
  add(svg, "text", `${title} by turn`, { x: 38, y: 13, "font-weight": 600 });
  for (const level of digits ? [bottom, (bottom + top) / 2, top] : [bottom, top]) {
    add(svg, "line", "", { x1: x(0), x2: x(last), y1: y(level), y2: y(level) });
    add(svg, "text", level.toFixed(digits), { x: 31, y: y(level) + 4, "text-anchor": "end" });
  }
  for (let turn = 0; turn <= last; turn += Math.ceil(last / 10)) {
    add(svg, "text", turn, { x: x(turn), y: 135, "text-anchor": "middle" });
  }
  const points = values.flatMap((value, turn) => (value === null ? [] : [[turn, value]]));
  add(svg, "polyline", "", { points: points.map(([t, value]) => `${x(t)},${y(value)}`).join(" ") });
  for (const [turn, value] of points) {
    const kind = turns[turn - 1]?.said.length ? "derailed" : "";
    add(svg, "circle", "", { cx: x(turn), cy: y(value), r: 2.5, class: kind });
  }
}

function showTurns(body, dialogue, far) {
  const liked = (topic, preference) => `${topic} (${preference.toFixed(2)})`;
  body.replaceChildren();
  dialogue.turns.forEach((turn, index) => {
    const row = add(body, "tr");
    const quits = dialogue.outcome === "quit" && index === dialogue.turns.length - 1;
    const reply = turn.said.map((said) => liked(...said)).join(" → ");
    add(row, "td", index + 1, { class: "number" });
    add(row, "td", liked(turn.topic, turn.preference));
    add(row, "td", turn.fact.join(" · "));
    add(row, "td", [reply, quits && "quits"].filter(Boolean).join(", ") || "follows", {
      class: reply || quits ? "derailed" : "",
    });
    const distance = turn.distance < far ? turn.distance : `${far}+`;
    for (const text of [turn.satisfaction.toFixed(3), distance, turn.goal_weight?.toFixed(2) ?? "–"]) {
      add(row, "td", text, { class: "number" });
    }
  });
}

function setUp(pager) {
  const part = (selector) => pager.querySelector(selector);
  const { agents, far } = JSON.parse(part("script").textContent);
  const menu = part("select");
  let position = 0;

  function show(step) {
    const { dialogues } = agents[menu.selectedIndex];
    position = (position + step + dialogues.length) % dialogues.length;
    const dialogue = dialogues[position];
    const { turns } = dialogue;
    const series = (first, name) => [first, ...turns.map((turn) => turn[name])];
    part(".position").textContent =
      `${position + 1} of ${dialogues.length}: episode ${dialogue.episode}, ` +
      `tolerance ${+dialogue.tolerance.toFixed(3)}`;
    part(".task").textContent =
      `From ${dialogue.start} to ${dialogue.goal}: ${ENDINGS[dialogue.outcome]} on turn ${turns.length}.`;
    const charts = part(".charts");
    charts.replaceChildren();
    chart(charts, "Satisfaction", series(0.5, "satisfaction"), turns, [0.3, 0.7], 2);
    chart(charts, "Distance", series(dialogue.distance, "distance"), turns, [0, far], 0);
    chart(charts, "Goal weight", series(null, "goal_weight"), turns, [0, 1], 2);
    showTurns(part("tbody"), dialogue, far);
  }

  for (const { agent } of agents) add(menu, "option", agent);
  menu.addEventListener("change", () => show(0));
  part(".previous").addEventListener("click", () => show(-1));
  part(".next").addEventListener("click", () => show(1));
  show(0);
}

document.querySelectorAll(".pager").forEach(setUp);
