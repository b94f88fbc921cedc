// An image that is damaged or too large has no thumbnail, and is shown as any other file is.
const IMAGE = ".thumbnail > img";

document.addEventListener("error", ({ target }) => target.matches(IMAGE) && target.remove(), true);
for (const image of document.querySelectorAll(IMAGE)) if (image.complete && image.currentSrc && !image.naturalWidth) image.remove();
