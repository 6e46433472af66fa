"use strict";
// Names come from users' files, so they only ever go in as textContent.

const WIDTH = 360;
const ROOM = 21; // Topics in a picture, past which other agents' walks are left out.
const percent = (share) => (100 * share).toFixed(1);

function add(parent, tag, text = "", attributes = {}) {
  const space = tag === "svg" ? "http://www.w3.org/2000/svg" : parent.namespaceURI;
  const node = parent.appendChild(document.createElementNS(space, tag));
  node.textContent = text;
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

function canvas(parent, title, height) {
  const svg = add(parent, "svg", "", { viewBox: `0 0 ${WIDTH} ${height}`, role: "img", "aria-label": title });
  add(svg, "text", title, { x: 0, y: 13, class: "title" });
  return svg;
}

function addKey(parent, entries) {
  const key = add(parent, "p", "", { class: "key note" });
  for (const [kind, text] of entries) add(key, "span", text, { class: kind });
}

// `values[t]` is the value after turn t. Returns the picture, and its scales.
function chart(parent, title, values, turns, levels) {
  const [bottom, top] = [levels[0], levels.at(-1)];
  const x = (turn) => 30 + (250 * turn) / turns;
  const y = (value) => 128 - (100 * (value - bottom)) / (top - bottom);
  const svg = canvas(parent, title, 150);
  for (const level of levels) {
    add(svg, "line", "", { x1: x(0), x2: x(turns), y1: y(level), y2: y(level) });
    add(svg, "text", Math.round(100 * level), { x: 24, y: y(level) + 4, "text-anchor": "end" });
  }
  for (let turn = 0; turn <= turns; turn += Math.ceil(turns / 10)) {
    add(svg, "text", turn, { x: x(turn), y: 145, "text-anchor": "middle" });
  }
  const points = values.flatMap((value, turn) => (value === undefined ? [] : [[x(turn), y(value)]]));
  add(svg, "polyline", "", { points: points.join(" ") });
  for (const [cx, cy] of points) add(svg, "circle", "", { cx, cy, r: 2.5 });
  return { svg, x, y };
}

// `shown` are the dialogues on the page, which share their axes.
function drawSatisfaction(parent, dialogue, shown) {
  const turns = Math.max(...shown.map((each) => each.turns.length));
  const seen = shown.flatMap((each) => each.turns.flatMap((turn) => [turn.satisfaction, turn.on_hearing]));
  const all = [0.4, 0.6, dialogue.derails ?? 0.5, dialogue.quits ?? 0.5, ...seen];
  const [low, high] = [Math.floor(10 * Math.min(...all)) / 10, Math.ceil(10 * Math.max(...all)) / 10];
  const values = [0.5, ...dialogue.turns.map((turn) => turn.satisfaction)];
  const { svg, x, y } = chart(parent, "Satisfaction by turn", values, turns, [low, (low + high) / 2, high]);
  for (const [name, nudge] of [["derails", 0], ["quits", 8]]) {
    if (dialogue[name] === null) continue;
    const level = y(dialogue[name]);
    add(svg, "line", "", { x1: x(0), x2: x(turns), y1: level, y2: level, class: name });
    add(svg, "text", `${name} ≤ ${+percent(dialogue[name])}`, { x: x(turns) + 6, y: level + nudge, class: name });
  }
  dialogue.turns.forEach((turn, index) => {
    if (!turn.said.length) return;
    const [cx, cy] = [x(index + 1), y(turn.on_hearing)];
    add(svg, "line", "", { x1: cx, x2: cx, y1: cy, y2: y(turn.satisfaction), class: "derails" });
    add(svg, "circle", "", { cx, cy, r: 3.5, class: "derailed" });
  });
  addKey(parent, [["dot", "after the turn"], ["dot derailed", "on hearing a topic that they derailed from"]]);
  const weights = [undefined, ...dialogue.turns.map((turn) => turn.goal_weight)];
  if (weights.some((weight) => weight !== undefined)) {
    chart(parent, "Weight on the goal by turn, in percent", weights, turns, [0, 0.5, 1]);
  }
}

// Each move of a dialogue, with who made it.
function moves(dialogue) {
  let from = dialogue.start;
  return dialogue.turns.flatMap((turn, index) =>
    [turn.topic, ...turn.said.map(([topic]) => topic)].map((to, place) => {
      const move = { from, to, turn: index + 1, byUser: place > 0 };
      from = to;
      return move;
    }),
  );
}

// Each topic's hops to the goal. A transcript has them where a turn ends, and the rest lie between.
function levelsOf(dialogues) {
  const levels = new Map([[dialogues[0].start, dialogues[0].distance], [dialogues[0].goal, 0]]);
  for (const turn of dialogues.flatMap((each) => each.turns)) levels.set(turn.said.at(-1)?.[0] ?? turn.topic, turn.distance);
  const guessed = new Set();
  dialogues.flatMap(moves).forEach(({ from, to }, n, all) => {
    if (levels.has(to)) return;
    const [before, after] = [levels.get(from), levels.get(all[n + 1].to) ?? levels.get(from)];
    guessed.add(to);
    levels.set(to, Math.max(Math.min(before, after + 1), after - 1, 1));
  });
  return { levels, guessed };
}

// The walk, over as much of the graph as `others` passed through and there is room for.
function drawWalk(parent, dialogue, others, far) {
  const kept = new Set([dialogue]);
  for (const other of others) if (levelsOf([...kept, other]).levels.size <= ROOM) kept.add(other);
  const around = others.filter((each) => kept.has(each));
  const { levels, guessed } = levelsOf(around);
  const spots = new Map();
  const bands = [];
  let top = 22;
  for (const level of [...new Set(levels.values())].sort((a, b) => b - a)) {
    const topics = [...levels.keys()].filter((topic) => levels.get(topic) === level);
    const perRow = Math.ceil(topics.length / Math.ceil(topics.length / 3));
    topics.forEach((topic, n) => {
      const row = Math.floor(n / perRow);
      const shift = ((row + level) % 2) * 14 - 7;
      spots.set(topic, [34 + shift + (318 * ((n % perRow) + 0.5)) / perRow, top + 14 + 40 * row]);
    });
    bands.push([level, top]);
    top += 40 * Math.ceil(topics.length / perRow) + 4;
  }
  const svg = canvas(parent, "The walk on the graph, by hops to the goal", top);
  svg.classList.add("walk");
  for (const [level, y] of bands) {
    add(svg, "line", "", { x1: 0, x2: WIDTH, y1: y, y2: y });
    add(svg, "text", level < far ? level : `${far}+`, { x: 2, y: y + 18, class: "title" });
  }
  const join = ({ from, to }, kind) => {
    const [[x1, y1], [x2, y2]] = [spots.get(from), spots.get(to)];
    const bend = `${(x1 + x2) / 2 + (y2 - y1) / 8},${(y1 + y2) / 2 - Math.abs(x2 - x1) / 10}`;
    add(svg, "path", "", { d: `M${x1},${y1} Q${bend} ${x2},${y2}`, class: kind });
  };
  around.flatMap(moves).forEach((move) => join(move, "edge"));
  const own = moves(dialogue);
  own.forEach((move) => join(move, move.byUser ? "derailed" : "led"));
  for (const [topic, [x, y]] of spots) {
    const first = own.find((move) => move.to === topic);
    const isEnd = topic === dialogue.start || topic === dialogue.goal;
    const kind = isEnd ? "end" : first ? (first.byUser ? "derailed" : "led") : "edge";
    const dot = add(svg, "circle", "", { cx: x, cy: y, r: kind === "edge" ? 4 : 9, class: kind });
    add(dot, "title", guessed.has(topic) ? `${topic} (passed through, so its hops are approximate)` : topic);
    const mark = topic === dialogue.start ? "S" : topic === dialogue.goal ? "G" : first?.turn;
    add(svg, "text", mark ?? "", { x, y: y + 4, class: "mark" });
    const room = /[\u2e80-\uffff]/.test(topic) ? 9 : 17;
    add(svg, "text", topic.length > room ? `${topic.slice(0, room - 1)}…` : topic, { x, y: y + 21, class: `name ${kind}` });
  }
  addKey(parent, [
    ["dot end", "start and goal"],
    ["dot", "named by the agent, on that turn"],
    ["dot derailed", "by the user"],
    ...(around.length > 1 ? [["dot edge", "in other agents' dialogues"]] : []),
  ]);
}
