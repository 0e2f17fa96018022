// The box in the header ticks all results, and the results of one test go together.
const boxes = [...document.querySelectorAll("input[name=result]")];

document.addEventListener("change", ({ target }) => {
  const together = (box) => target.id === "all" || (target.dataset.test && box.dataset.test === target.dataset.test);
  for (const box of boxes.filter(together)) box.checked = target.checked;
});
