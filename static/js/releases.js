// The gate follows the project live, but the diff under it holds still for its reader. So the page
// tells the server which content it shows, and is told when the draft has moved on.
import { refreshFrom } from "./live.js";

refreshFrom(() => {
  const url = new URL(location.href);
  url.searchParams.set("seen", document.getElementById("main").dataset.seal);
  return url.href;
});
