// The preview is redrawn after each change. What the user has typed since then is carried over.
let typing;

document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  const field = document.activeElement;
  const sent = detail.requestConfig.formData?.get(field.name);
  typing = field.matches("#preview input[type=text], #preview input:not([type])") && field.value !== sent ? field : null;
  // Removing an edited field reports a change, which would start the next redraw.
  detail.target.addEventListener("change", (event) => event.stopImmediatePropagation(), { capture: true });
});

document.addEventListener("htmx:afterSwap", () => {
  const field = typing && document.getElementById(typing.id);
  if (!field) return;
  field.value = typing.value;
  field.setSelectionRange(typing.selectionStart, typing.selectionEnd);
  // A value set by script raises no change event of its own.
  field.addEventListener("blur", () => field.dispatchEvent(new Event("change", { bubbles: true })), { once: true });
});
