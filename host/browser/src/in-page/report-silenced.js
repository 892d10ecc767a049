// Runs before the page's own scripts. The browser does not report an error whose event the page cancels, so this does.
{
  const report = console.error.bind(console);
  const later = setTimeout.bind(window);

  /** @type {(event: Event, cause: unknown) => void} */
  const reportIfSilenced = (event, cause) => {
    later(() => event.defaultPrevented && report(cause));
  };

  addEventListener("error", (event) => reportIfSilenced(event, event.error ?? event.message));
  addEventListener("unhandledrejection", (event) => reportIfSilenced(event, event.reason));
}
