// A large import takes a while, and must not be sent twice.
const form = document.getElementById("wiki-import");

function showWorking(working) {
  form.querySelector("button").disabled = working;
  form.querySelector('[role="status"]').hidden = !working;
}

form.addEventListener("submit", () => showWorking(true));
addEventListener("pageshow", () => showWorking(false));
