// Shows each slider's value, adds and removes features, and asks again when a control is let go.
const form = document.querySelector("#trial");

function refresh() {
  for (const slider of form.querySelectorAll("[type=range]")) {
    const output = slider.parentElement.querySelector("output");
    const sign = slider.value < 0 ? "−" : slider.value > 0 && "signed" in output.dataset ? "+" : "";
    output.textContent = sign + Math.abs(slider.value).toFixed(2);
  }
  form.querySelector("[data-add]")?.toggleAttribute("disabled", form.querySelectorAll("[name=feature]").length >= form.dataset.most);
}

form?.addEventListener("input", refresh);
form?.addEventListener("change", (event) => event.target.matches("[type=range], select") && form.requestSubmit());
form?.addEventListener("keydown", (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && form.requestSubmit());
form?.addEventListener("click", (event) => {
  if ("add" in event.target.dataset) {
    const used = [...form.querySelectorAll("[name=feature]")].map((select) => select.value);
    const dial = form.querySelector("#dials").appendChild(form.querySelector(".dial").cloneNode(true));
    const select = dial.querySelector("select");
    select.value = ([...select.options].find((option) => !used.includes(option.value)) ?? select).value;
    select.focus();
  } else if ("remove" in event.target.dataset) {
    event.target.closest(".dial").remove();
    form.querySelector("select").focus();
  }
  refresh();
});
if (form) refresh();
