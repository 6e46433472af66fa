// Every page works without this. It searches as one types, and shows a slow reply once it is ready.
const query = document.getElementById("query");
if (query) {
  let timer;
  const search = async () => {
    const typed = query.value;
    const reply = await fetch("search?query=" + encodeURIComponent(typed)).catch(() => null);
    const results = reply?.ok ? await reply.text() : null;
    if (results !== null && typed === query.value) document.getElementById("results").innerHTML = results;
  };
  query.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(search, 200);
  });
  query.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && !event.isComposing) event.preventDefault();
  });
}
if (document.querySelector(".working")) {
  (async () => {
    for (let status; status !== 200; ) {
      status = (await fetch("wait").catch(() => null))?.status;
      if (status !== 200 && status !== 204) await new Promise((resume) => setTimeout(resume, 1000));
    }
    location.replace("./");
  })();
}
// Back may bring a page out of the browser's memory.
addEventListener("pageshow", (event) => event.persisted && location.reload());
