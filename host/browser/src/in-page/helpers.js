// What the host asks of a page's DOM. It is evaluated anew for each question, hence the block.
{
  const CONTROLS = "a[href], button, input:not([type=hidden]), select, textarea, summary, [role=button], [role=link]";
  const NOTABLE = `${CONTROLS}, h1, h2, h3, img, form, nav, main, header, footer, [role], [id], [data-testid]`;
  const MEDIA = "img, svg, canvas, video, iframe, object, embed";
  const WIDENING = ["width", "min-width", "white-space", "grid-template-columns", "flex-basis", "margin-left"];
  /** @type {Record<string, string>} */
  const ROLES = {
    a: "link",
    footer: "contentinfo",
    h1: "heading",
    h2: "heading",
    h3: "heading",
    header: "banner",
    input: "textbox",
    nav: "navigation",
    select: "combobox",
    textarea: "textbox",
  };

  /** @type {(element: Element) => string} */
  const textOf = (element) => {
    const isField = element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement;
    // biome-ignore lint/performance/useDomNodeTextContent: only what is rendered counts
    const shown = element instanceof HTMLElement ? element.innerText : element.textContent;
    const text = isField ? (element.type === "password" ? "" : element.value) : (shown ?? "");
    return text.replace(/\s+/g, " ").trim();
  };

  /** @type {(element: Element) => boolean} */
  const isVisible = (element) => {
    const { width, height } = element.getBoundingClientRect();
    return width > 0 && height > 0 && element.checkVisibility({ visibilityProperty: true, opacityProperty: true });
  };

  /** @type {(selector: string) => Element[]} A CSS selector, or `text=` and what the innermost element says. */
  const all = (selector) => {
    if (!selector.startsWith("text=")) return [...document.querySelectorAll(selector)];
    const wanted = selector.slice(5).trim().toLowerCase();
    const holders = all("body *").filter((it) => isVisible(it) && textOf(it).toLowerCase().includes(wanted));
    const innermost = holders.filter((it) => !holders.some((other) => other !== it && it.contains(other)));
    return innermost.sort((a, b) => textOf(a).length - textOf(b).length);
  };

  /** @type {(element: Element) => string} */
  const label = (element) =>
    element.localName + (element.id ? `#${element.id}` : [...element.classList].map((name) => `.${name}`).join(""));

  /** @type {(element: Element) => string} */
  const roleOf = (element) => {
    const type = element instanceof HTMLInputElement ? element.type : "";
    if (["button", "submit", "reset"].includes(type)) return "button";
    if (["checkbox", "radio"].includes(type)) return type;
    return element.getAttribute("role") ?? ROLES[element.localName] ?? element.localName;
  };

  /** @type {(element: Element) => string} */
  const nameOf = (element) => {
    const fieldLabel = element instanceof HTMLInputElement ? element.labels?.[0] : undefined;
    const given = ["aria-label", "alt", "placeholder"].map((name) => element.getAttribute(name)).find(Boolean);
    return ((fieldLabel && textOf(fieldLabel)) || given || textOf(element)).slice(0, 80).toWellFormed();
  };

  /** @type {(element: Element) => boolean} Whether it is the page, or an app's root, and cuts off what is too wide. */
  const clipsPage = (element) =>
    element.matches("html, body, body > *") &&
    element.clientWidth >= document.body.clientWidth &&
    ["hidden", "clip"].includes(getComputedStyle(element).overflowX);

  /** @type {(element: Element) => boolean} Whether a box around it, short of the page, scrolls or clips it. */
  const isContained = ({ parentElement: parent }) =>
    parent !== null &&
    parent !== document.body &&
    ((getComputedStyle(parent).overflowX !== "visible" && !clipsPage(parent)) || isContained(parent));

  /** @type {(element: Element) => string[]} The rules that may be what makes it wide, each with its file. */
  const wideningRules = (element) =>
    [...document.styleSheets].flatMap((sheet) => {
      if (sheet.href && !sheet.href.startsWith(`${location.origin}/`)) return [];
      const file = new URL(sheet.href ?? location.href).pathname.slice(1) || "the page";
      return [...sheet.cssRules].flatMap((rule) => {
        if (!(rule instanceof CSSStyleRule && element.matches(rule.selectorText))) return [];
        const set = WIDENING.filter((name) => rule.style.getPropertyValue(name));
        const body = set.map((name) => `${name}: ${rule.style.getPropertyValue(name)}`).join("; ");
        return set.length > 0 ? [`${rule.selectorText} { ${body} } in ${file}`] : [];
      });
    });

  const ues = {
    isLoaded: () => document.readyState === "complete",

    /** @type {() => boolean} */
    isBlank: () => !(document.body && textOf(document.body)) && !all(`${CONTROLS}, ${MEDIA}`).some(isVisible),

    /** @type {(selector: string | null, limit: number) => object} */
    state(selector, limit) {
      const found = all(selector ?? NOTABLE);
      const elements = found.slice(0, limit).map((element) => {
        const { x, y, width, height } = element.getBoundingClientRect();
        return {
          role: roleOf(element),
          name: nameOf(element),
          id: element.id || null,
          testId: element.getAttribute("data-testid"),
          box: { x: x + scrollX, y: y + scrollY, width, height },
          visible: isVisible(element),
          href: element instanceof HTMLAnchorElement ? element.href : undefined,
        };
      });
      const height = document.documentElement.scrollHeight;
      const loadMs = performance.getEntriesByType("navigation")[0]?.duration ?? 0;
      return {
        finalUrl: location.href,
        title: document.title,
        loadMs,
        elements,
        totalElements: found.length,
        isBlank: ues.isBlank(),
        isHtml: document.contentType.includes("html"),
        height,
      };
    },

    /** @type {() => string | null} Hiding the page's overflow does not count as making it fit. */
    overflow() {
      const { clientWidth, scrollWidth } = document.documentElement;
      const isHidden = scrollWidth <= clientWidth + 1 || all("html, body").some(clipsPage);
      if (isHidden && !all("html, body, body > *").some(clipsPage)) return null;
      const wide = all("body, body *").filter((element) => {
        const { left, right } = element.getBoundingClientRect();
        if (right <= clientWidth + 1 || !isVisible(element) || isContained(element)) return false;
        const isInFlow = !["fixed", "absolute"].includes(getComputedStyle(element).position);
        return !isHidden || (isInFlow && left < clientWidth && textOf(element) !== "");
      });
      if (isHidden && wide.length === 0) return null;
      const outermost = wide.filter(({ parentElement }) => !parentElement || !wide.includes(parentElement));
      const causes = outermost.slice(0, 3).map((element) => {
        const end = `${label(element)} ends at ${Math.round(element.getBoundingClientRect().right)} px`;
        return [end, ...wideningRules(element).slice(0, 2)].join(": ");
      });
      return causes.join("\n") || `its text runs to ${scrollWidth} px`;
    },

    /** @type {(selector: string) => object | null} Brings the first visible match into view. */
    reach(selector) {
      const element = all(selector).find(isVisible);
      if (!element) return null;
      element.scrollIntoView({ block: "center", inline: "nearest", behavior: "instant" });
      const { x, y, width, height } = element.getBoundingClientRect();
      return { x: x + width / 2, y: y + height / 2, text: textOf(element).slice(0, 20_000).toWellFormed() };
    },

    /** @type {(selector: string, property: string) => string} */
    style(selector, property) {
      const element = all(selector).find(isVisible);
      return element ? getComputedStyle(element).getPropertyValue(property) : "";
    },

    /** @type {(selector: string, value: string) => boolean} Picks an option, or else says that it is to be typed. */
    prepareToFill(selector, value) {
      const element = all(selector).find(isVisible);
      if (element instanceof HTMLElement) element.focus();
      if (element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement) element.select();
      if (!(element instanceof HTMLSelectElement)) return true;
      element.value = [...element.options].find((option) => option.label === value)?.value ?? value;
      for (const type of ["input", "change"]) element.dispatchEvent(new Event(type, { bubbles: true }));
      return false;
    },
  };

  Object.assign(globalThis, { ues });
}
