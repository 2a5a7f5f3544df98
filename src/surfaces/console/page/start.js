// Signing in, and starting the rest.

const TYPING_MS = 250;

if (location.hash) {
  sessionStorage.token = location.hash.slice(1);
  history.replaceState(null, "", location.pathname);
}
window.onhashchange = () => location.reload();
$("#login").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.token = $("#token").value.trim();
  location.reload();
};
$("#sign-out").onclick = () => signOut("");
$("#verify").onclick = () => attempt(showChain);

let typing;
$("#filters").onsubmit = (event) => event.preventDefault();
$("#filters").oninput = $("#filters").onreset = () => {
  clearTimeout(typing);
  typing = setTimeout(startFeed, TYPING_MS);
};

if (sessionStorage.token) {
  $("main").hidden = $("#sign-out").hidden = false;
  startFeed();
  keepShowing(showQuestions, 1000);
  keepShowing(showFeed, 1000);
  keepShowing(showStatus, 3000);
  keepShowing(showChain, 300_000);
} else {
  $("#login").hidden = false;
  say("#login-error", sessionStorage.why ?? "");
}
