// Calls an operator who is not looking: a sound that repeats until the alarm is acknowledged, the
// tab's icon, and a notification. The page's #call element says what there is to call about.

const PATTERNS = {
  critical: { hertz: 988, beeps: 5, everyS: 2 },
  high: { hertz: 784, beeps: 3, everyS: 4 },
  medium: { hertz: 587, beeps: 2, everyS: 8 },
};
const TEST = { hertz: 587, beeps: 1, everyS: 0.3 };
const BEEP_S = 0.14;
const MUTED = "firedamp-muted";
const NOTICE = "firedamp-alarm";

let audio, sounding, notice, told;
let wasBlocked = false;

const isMuted = () => localStorage.getItem(MUTED) !== null;
const isBlocked = () => audio.state !== "running";

// The audio thread repeats the pattern, so it needs no timer.
function play({ hertz, beeps, everyS }, loop) {
  const rate = audio.sampleRate;
  const buffer = audio.createBuffer(1, Math.round(everyS * rate), rate);
  const samples = buffer.getChannelData(0);
  const length = Math.round(BEEP_S * rate);
  for (let beep = 0; beep < beeps; beep++) {
    for (let at = 0; at < length; at++) {
      const swell = Math.min(1, 10 * Math.sin((Math.PI * at) / length));
      samples[Math.round(1.6 * beep * length) + at] = 0.6 * swell * Math.sin((2 * Math.PI * hertz * at) / rate);
    }
  }
  const source = new AudioBufferSourceNode(audio, { buffer, loop });
  source.connect(audio.destination);
  source.start();
  return source;
}

function sound(severity) {
  if (sounding?.severity === severity) return;
  sounding?.source.stop();
  sounding = severity && { severity, source: play(PATTERNS[severity], true) };
}

function notify(call) {
  const alarms = new Set(call?.alarms.split(" "));
  const isNews = told && [...alarms].some((alarm) => !told.has(alarm));
  told = alarms;
  if (!call) notice?.close();
  if (!isNews || document.hasFocus() || window.Notification?.permission !== "granted") return;
  const options = { body: call.sentence, icon: "/static/alarm.svg", tag: NOTICE };
  try {
    notice = new Notification(call.title, { ...options, renotify: true, requireInteraction: true });
    notice.onclick = () => window.focus();
  } catch {} // A phone's browser shows none without a service worker.
}

export function annunciate() {
  const call = document.getElementById("call")?.dataset;
  const state = isMuted() ? "muted" : isBlocked() ? "blocked" : "on";
  sound(state === "on" ? call?.severity : undefined);
  Object.assign(document.body.dataset, { sound: state, sounding: sounding?.severity ?? "" });
  const icon = document.querySelector("link[rel=icon]");
  const wanted = `/static/${call ? "alarm" : "logo"}.svg`;
  if (icon.getAttribute("href") !== wanted) icon.href = wanted;
  notify(call);
}

async function toggle() {
  if (!isMuted() && !wasBlocked) {
    localStorage.setItem(MUTED, "");
    return annunciate();
  }
  localStorage.removeItem(MUTED);
  if (window.Notification?.permission === "default") Notification.requestPermission();
  await audio.resume();
  annunciate();
  if (!sounding) play(TEST, false);
}

export function startHorn() {
  audio = new AudioContext();
  audio.onstatechange = annunciate;
  // A browser lets a page sound only once somebody has used it.
  for (const type of ["pointerdown", "keydown"]) {
    document.addEventListener(type, () => (wasBlocked = document.body.dataset.sound === "blocked"));
  }
  document.addEventListener("click", ({ target }) => {
    if (target.closest("[data-horn]")) toggle();
    else audio.resume();
  });
  addEventListener("storage", annunciate);
  annunciate();
}
