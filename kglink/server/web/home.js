const form = document.querySelector("form");
const field = form.querySelector("textarea");
const output = document.querySelector("main");
const problem = document.querySelector("[role=alert]");
let latest, pause;

async function link() {
  clearTimeout(pause);
  latest?.abort();
  const { signal } = (latest = new AbortController());
  output.ariaBusy = true;
  try {
    const body = JSON.stringify({ text: field.value });
    const reply = await fetch("view", { method: "POST", body, signal });
    const content = await reply.text();
    if (!reply.ok) throw new Error(JSON.parse(content).error);
    show(field.value.trim() ? content : "", "");
  } catch (error) {
    if (!signal.aborted) show("", error.message);
  }
}

function show(view, message) {
  output.innerHTML = view; // made by the server, which escapes every text
  problem.textContent = message;
  output.ariaBusy = false;
  output.querySelector("details")?.setAttribute("open", "");
  kglinkViews();
}

form.onsubmit = (event) => {
  event.preventDefault();
  link();
};
field.onkeydown = (event) => {
  if (event.key === "Enter" && !event.shiftKey && !event.isComposing) form.onsubmit(event);
};
field.oninput = () => {
  clearTimeout(pause);
  if ("live" in form.dataset) pause = setTimeout(link, 250);
};
for (const example of document.querySelectorAll("nav button")) {
  example.onclick = () => {
    field.value = example.textContent;
    link();
  };
}
