// Runs as a worker, since a browser slows the timers of a hidden tab to one a minute.
onmessage = ({ data: delayMs }) => setTimeout(() => postMessage(null), delayMs);
