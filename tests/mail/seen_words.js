// The words of a page that a reader sees, and the others, from the browser's own layout.
(html) => {
  document.open();
  document.write(html);
  document.close();

  const paint = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const mixed = (colours) => {
    for (const [colour, alpha] of [["white", 1], ...colours]) {
      [paint.fillStyle, paint.globalAlpha] = [colour, alpha];
      paint.fillRect(0, 0, 1, 1);
    }
    return [...paint.getImageData(0, 0, 1, 1).data];
  };
  const lineage = (element) => (element ? [...lineage(element.parentElement), element] : []);

  const standsOut = (element) => {
    const styles = lineage(element).map((each) => getComputedStyle(each));
    const own = styles.at(-1);
    const opacity = styles.reduce(
      (all, style) => all * style.opacity * (style.filter.match(/opacity\((.*?)\)/)?.[1] ?? 1), 1);
    if (opacity < 0.08) return false;
    if (own.textShadow != "none" || own.backgroundClip == "text") return true;
    const behind = styles.map((style) => [style.backgroundColor, 1]);
    const image = styles.findLastIndex((style) => style.backgroundImage != "none");
    const unknown = image < 0 ? [behind] : ["black", "white"].map(
      (colour) => [[colour, 1], ...behind.slice(image + 1)]);
    return unknown.some((layers) => {
      const [back, front] = [mixed(layers), mixed([...layers, [own.webkitTextFillColor, opacity]])];
      return back.some((channel, at) => Math.abs(channel - front[at]) >= 20);
    });
  };

  // Hit testing knows about clipping, visibility and what lies off the page.
  const isLaidOut = (node) => {
    const range = new Range();
    range.selectNodeContents(node);
    scrollTo(0, 0);
    return [...range.getClientRects()].some((box) => {
      if (box.height < 3.5 || box.left > 4000) return false;
      const [x, y] = [box.left + box.width / 2, box.top + box.height / 2];
      scrollTo(x - 100, y - 100);
      const point = [x - scrollX, y - scrollY];
      return document.elementsFromPoint(...point).includes(node.parentElement)
        || document.elementFromPoint(...point) == node.parentElement;
    });
  };

  const words = { seen: [], unseen: [] };
  const walker = document.createTreeWalker(document.documentElement, NodeFilter.SHOW_TEXT);
  for (let node; (node = walker.nextNode()); ) {
    const element = node.parentElement;
    if (!node.data.trim() || element.closest("style, script, title, select, textarea")) continue;
    const isFolded = element.matches("details:not([open])");
    const isSeen = !isFolded && parseFloat(getComputedStyle(element).fontSize) >= 3
      && isLaidOut(node) && standsOut(element);
    words[isSeen ? "seen" : "unseen"].push(node.data);
  }
  return words;
};
