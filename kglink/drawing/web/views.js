/* Brings views to life. It may run many times on a page. Lines are joined, so keep semicolons. */
window.kglinkViews = () => {
  for (const view of document.querySelectorAll(".kg:not(.alive)")) {
    view.classList.add("alive");
    for (const mark of view.querySelectorAll("mark[data-link]")) {
      const card = view.querySelectorAll("details[class*=kg-hue]")[mark.dataset.link];
      mark.onclick = () => card?.toggleAttribute("open");
    }
    view.querySelectorAll(".kg-network").forEach(animate);
  }

  function animate(figure) {
    const [image, caption] = figure.children;
    const bytes = Uint8Array.from(atob(image.src.split(",")[1]), (c) => c.charCodeAt(0));
    const source = new TextDecoder().decode(bytes);
    const svg = new DOMParser().parseFromString(source, "image/svg+xml").documentElement;
    const edges = [...svg.querySelectorAll(".edge")];
    const nodes = [...svg.querySelectorAll(".node")];
    const ends = (edge) => edge.dataset.ends.split(" ").map((index) => nodes[index]);
    let pinned;

    function light(node) {
      const own = edges.filter((edge) => ends(edge).includes(node));
      const near = new Set([node, ...own, ...own.flatMap(ends)]);
      for (const part of [...nodes, ...edges]) {
        part.classList.toggle("faded", Boolean(node) && !near.has(part));
        part.classList.toggle("lit", own.includes(part));
        part.classList.toggle("pinned", part === pinned);
      }
      const hint = "Point at a node to follow its edges. Click to keep it.";
      caption.textContent = node?.querySelector("title").textContent ?? hint;
      if (/^https?:/.test(node?.dataset.iri)) {
        const link = { href: node.dataset.iri, target: "_blank", rel: "noreferrer", className: "kg-iri" };
        caption.append(" ", Object.assign(document.createElement("a"), link, { text: link.href }));
      }
    }

    for (const node of nodes) {
      node.setAttribute("tabindex", 0);
      node.onpointerenter = node.onfocus = () => light(node);
      node.onpointerleave = node.onblur = () => light(pinned);
      node.onclick = () => {
        pinned = pinned === node ? undefined : node;
        light(node);
      };
    }
    image.replaceWith(svg);
    light();
  }
};
window.kglinkViews();
