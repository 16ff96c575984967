// What gr.File lacks: pasting, dropping anywhere on the page, and folders whose files keep their paths.

const called = (file, name) => new File([file], name, { type: file.type });

async function within(entry) {
  if (entry.isFile) return [called(await new Promise((...ends) => entry.file(...ends)), entry.fullPath.slice(1))];
  const [reader, found] = [entry.createReader(), []];
  for (;;) {
    const some = await new Promise((...ends) => reader.readEntries(...ends));
    if (!some.length) return found;
    for (const child of some) found.push(...(await within(child)));
  }
}

/** The files go to the box that they landed on, else to the first that is free. */
function handOver(files, target) {
  const boxes = [...document.querySelectorAll(".drop")].filter((box) => box.checkVisibility());
  const free = boxes.find((box) => photographOf(box.id.split("-")[0])?.hidden);
  const box = boxes.find((each) => each.contains(target)) ?? free ?? boxes[0];
  if (!box || !files.length) return;
  const input = /** @type {HTMLInputElement} */ (box.querySelector("input[type=file]:not([webkitdirectory])"));
  if (!input || box.querySelector("table")) return say("Still measuring. Add these files in a moment.");
  const transfer = new DataTransfer();
  for (const file of files) transfer.items.add(file);
  input.files = transfer.files;
  input.dispatchEvent(new Event("change"));
}

/** Before Gradio sees it. */
function intercept(name, applies, listener) {
  const first = (event) => {
    if (!applies(event)) return;
    event.preventDefault();
    event.stopPropagation();
    listener?.(event);
  };
  addEventListener(name, first, { capture: true });
}

const hasFiles = (event) => (event.dataTransfer ?? event.clipboardData).types.includes("Files");
const filesOf = (item) => (item.webkitGetAsEntry()?.isDirectory ? within(item.webkitGetAsEntry()) : item.getAsFile());
const isFolder = ({ target }) => target.webkitdirectory;
intercept("dragover", hasFiles);
intercept("paste", hasFiles, ({ clipboardData }) => handOver([...clipboardData.files], null));
intercept("drop", hasFiles, async ({ dataTransfer, target }) => {
  handOver((await Promise.all([...dataTransfer.items].map(filesOf))).flat().filter(Boolean), target);
});
intercept("change", isFolder, ({ target }) => {
  const files = [...target.files].map((file) => called(file, file.webkitRelativePath));
  target.value = "";
  handOver(files, target);
});
