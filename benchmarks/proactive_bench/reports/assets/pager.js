const ENDINGS = { success: "reached the goal", refused: "the user refused the goal", quit: "the user quit", timeout: "ran out of turns" };
// Each takes one agent's dialogue, and those of all the agents shown or, if it is alone, of all.
const FILTERS = {
  long: ["those that get past turn 1", (one) => one.turns.length > 1],
  differ: ["where agents end differently", (one, all) => all.some((each) => each.outcome !== one.outcome)],
  success: ["successes", (one) => one.outcome === "success"],
  refused: ["refusals", (one) => one.outcome === "refused"],
  quit: ["quits", (one) => one.outcome === "quit"],
  timeout: ["time-outs", (one) => one.outcome === "timeout"],
  derailed: ["derailments", (one) => one.turns.some((turn) => turn.said.length)],
  all: ["all", () => true],
};

const liked = (topic, preference) => `${topic} (${Math.round(100 * preference)})`;
const ending = (dialogue) => `${ENDINGS[dialogue.outcome]} on turn ${dialogue.turns.length}`;

// What the user did on a turn, and why.
function reply(dialogue, turn) {
  const { derails, quits, accepts } = dialogue;
  const hearing = `That takes satisfaction to ${percent(turn.on_hearing)}`;
  const low = derails !== null && turn.on_hearing <= derails;
  const sentences = [];
  if (turn.said.length) {
    const walk = `derails to ${turn.said.map((said) => liked(...said)).join(", then ")}.`;
    if (low) sentences.push(`${hearing}, at or under ${percent(derails)}, so the user ${walk}`);
    else sentences.push(derails === null ? `The user ${walk}` : `The user is content, but takes the lead and ${walk}`);
  } else if (turn.topic === dialogue.goal) {
    sentences.push("That is the goal.");
  } else {
    sentences.push(low ? `${hearing}, at or under ${percent(derails)}, but the user offers no topic.` : "The user follows.");
  }
  if (dialogue.outcome === "quit" && turn === dialogue.turns.at(-1)) {
    const cause = `Satisfaction ends at ${percent(turn.satisfaction)}, at or under ${percent(quits)}, so they quit.`;
    sentences.push(quits === null || turn.satisfaction > quits + 1e-4 ? "They leave." : cause);
  }
  if (accepts !== null && turn.distance === 0) {
    const verdict = dialogue.outcome === "refused" ? "under" : "at least";
    sentences.push(`They like the goal ${verdict} ${Math.round(100 * accepts)}, so they ${verdict === "under" ? "refuse" : "accept"} it.`);
  }
  return sentences.join(" ");
}

function showDialogue(parent, agent, dialogue, shown, around, far) {
  const pane = add(parent, "article");
  add(pane, "h4", `${agent}: ${ending(dialogue)}`);
  add(pane, "p", `From ${dialogue.start} to ${dialogue.goal}: tolerance ${+dialogue.tolerance.toFixed(3)}.`, { class: "task" });
  const pictures = add(pane, "div", "", { class: "charts" });
  drawSatisfaction(add(pictures, "div"), dialogue, shown);
  drawWalk(add(pictures, "div"), dialogue, around, far);
  const list = add(pane, "ol", "", { class: "turns" });
  for (const turn of dialogue.turns) {
    const item = add(list, "li");
    add(item, "b", liked(turn.topic, turn.preference));
    add(item, "span", ` ${turn.fact.join(" · ")}`, { class: "note" });
    if (turn.agent_text) add(item, "p", `Agent: ${turn.agent_text}`);
    if (turn.user_text) add(item, "p", `User: ${turn.user_text}`);
    const quits = dialogue.outcome === "quit" && turn === dialogue.turns.at(-1);
    add(item, "p", reply(dialogue, turn), { class: turn.said.length || quits ? "derailed" : "" });
    const hops = turn.distance < far ? turn.distance : `${far}+`;
    add(item, "small", `Satisfaction ${percent(turn.satisfaction)}. Hops to the goal: ${hops}.`);
  }
}

function setUp(pager) {
  const part = (selector) => pager.querySelector(selector);
  const { agents, far } = JSON.parse(part("script").textContent);
  const { section } = pager.dataset;
  const named = (name) => agents.find(({ agent }) => agent === name);
  // Every agent has the same users in the same order, so a number names one for all.
  const count = Math.min(...agents.map(({ dialogues }) => dialogues.length));
  const state = { agent: agents[0].agent, other: "", filter: "long", dialogue: 0 };
  const address = (changes) => `#${new URLSearchParams({ section, ...state, ...changes })}`;
  let matches = [];

  function show() {
    const shown = [named(state.agent), named(state.other)].filter(Boolean);
    const at = (who, n) => who.map(({ dialogues }) => dialogues[n]);
    const passes = (n) => FILTERS[state.filter][1](shown[0].dialogues[n], at(shown[1] ? shown : agents, n));
    matches = [...Array(count).keys()].filter(passes);
    if (matches.length && !matches.includes(state.dialogue)) state.dialogue = matches[0];
    for (const name of ["agent", "other", "filter"]) part(`.${name}`).value = state[name];
    const position = matches.indexOf(state.dialogue);
    part(".position").textContent = matches.length ? `${position + 1} of ${matches.length}` : "None of that kind was kept.";
    part(".permalink").href = address();

    const [list, panes] = [part(".list"), part(".panes")];
    const scrolled = list.scrollTop;
    list.replaceChildren();
    for (const n of matches) {
      const { start, goal, tolerance } = shown[0].dialogues[n];
      const text = `${start} → ${goal}, k = ${+tolerance.toFixed(3)}: ${at(shown, n).map(ending).join("; ")}`;
      add(add(list, "li"), "a", text, { href: address({ dialogue: n }), "aria-current": n === state.dialogue, "data-dialogue": n });
    }
    const current = list.children[position];
    list.scrollTop = current ? Math.min(Math.max(scrolled, current.offsetTop + current.offsetHeight - list.clientHeight), current.offsetTop) : 0;

    // Were the page to get shorter, the browser would move the buttons from under the pointer.
    panes.style.minHeight = `${panes.offsetHeight}px`;
    panes.replaceChildren();
    if (!matches.length) return;
    const around = at([...new Set([...shown, ...agents])], state.dialogue);
    for (const { agent, dialogues } of shown) {
      showDialogue(panes, agent, dialogues[state.dialogue], at(shown, state.dialogue), around, far);
    }
  }

  // The address holds the state, so that Back, a reload and a link all bring it back.
  function change(changes) {
    Object.assign(state, changes);
    show();
    history.replaceState(null, "", address());
  }

  function follow() {
    const asked = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
    const isOurs = asked.section === section && named(asked.agent) && Object.hasOwn(FILTERS, asked.filter);
    if (isOurs) {
      const dialogue = Number(asked.dialogue);
      Object.assign(state, { agent: asked.agent, other: named(asked.other)?.agent ?? "", filter: asked.filter, dialogue });
    }
    show();
    if (isOurs) pager.scrollIntoView();
  }

  add(part(".other"), "option", "nobody", { value: "" });
  for (const { agent } of agents) for (const menu of [".agent", ".other"]) add(part(menu), "option", agent, { value: agent });
  for (const [value, [text]] of Object.entries(FILTERS)) add(part(".filter"), "option", text, { value });
  for (const name of ["agent", "other", "filter"]) {
    part(`.${name}`).addEventListener("change", ({ target }) => change({ [name]: target.value }));
  }
  for (const [button, step] of [[".previous", -1], [".next", 1]]) {
    part(button).addEventListener("click", () => {
      if (matches.length) change({ dialogue: matches.at((matches.indexOf(state.dialogue) + step) % matches.length) });
    });
  }
  part(".list").addEventListener("click", (event) => {
    if (!event.target.dataset.dialogue || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    change({ dialogue: Number(event.target.dataset.dialogue) });
  });
  if (!agents[0].dialogues.some(FILTERS.long[1])) state.filter = "all";
  addEventListener("hashchange", follow);
  addEventListener("pageshow", follow);
  show();
}

document.querySelectorAll(".pager").forEach(setUp);
