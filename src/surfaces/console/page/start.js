// Signing in, and starting the rest.

const TYPING_MS = 250;
// The page forgets its token after this long, even if the guard has not answered.
const SIGN_OUT_MS = 5000;

async function offerProvider() {
  const answer = await fetch(`${location.pathname}/provider`);
  const { login } = answer.ok ? await answer.json() : {};
  if (login) Object.assign($("#provider"), { href: login, hidden: false });
}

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
$("#sign-out").onclick = () => {
  const headers = { authorization: `Bearer ${sessionStorage.token}` };
  const request = { method: "POST", headers, signal: AbortSignal.timeout(SIGN_OUT_MS) };
  fetch(`${location.pathname}/logout`, request).finally(() => signOut(""));
};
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
  offerProvider();
}
