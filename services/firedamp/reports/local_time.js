// A report is written with times in UTC, and shows them in its reader's zone.

// As Plotly wants a time: on the wall clock, with no zone.
function wallTime(ms) {
  return new Date(ms - 60000 * new Date(ms).getTimezoneOffset()).toISOString().slice(0, 23);
}

const localZone = Intl.DateTimeFormat().resolvedOptions().timeZone;

{
  const zones = new Intl.DateTimeFormat(undefined, { timeZoneName: "short" });
  for (const time of document.querySelectorAll("time[datetime]")) {
    const ms = Date.parse(time.dateTime);
    const zone = zones.formatToParts(ms).find((part) => part.type === "timeZoneName").value;
    const length = time.textContent.length - " UTC".length;
    time.textContent = `${wallTime(ms).slice(0, length).replace("T", " ")} ${zone}`;
  }
}
