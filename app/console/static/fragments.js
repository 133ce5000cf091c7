// Parts of a page come from the server as HTML, so users' text is escaped in one place only.

const UNREACHABLE = '<p class="notice bad" role="alert">The service is not answering.</p>';

export async function fetchFragment(address, options = {}) {
  try {
    const signal = AbortSignal.timeout(10_000);
    const answer = await fetch(address, { ...options, signal, headers: { "X-Fragment": "1" } });
    // The session is over, and the whole page leads to the sign-in form.
    if (answer.status === 401) location.reload();
    return answer.headers.get("Content-Type")?.startsWith("text/html") ? await answer.text() : UNREACHABLE;
  } catch {
    return UNREACHABLE;
  }
}

const PREVIEW_DELAY_MS = 200;
export const draftOf = (form) => new URLSearchParams(new FormData(form));

// Returns a function that shows, in `region`, what the server makes of the form as it then stands.
export function previewer(form, region) {
  let latest;
  return () => {
    clearTimeout(latest);
    region.ariaBusy = "true";
    const timer = (latest = setTimeout(async () => {
      const html = await fetchFragment(form.dataset.preview, { method: "POST", body: draftOf(form) });
      if (timer !== latest) return;
      region.innerHTML = html;
      region.ariaBusy = "false";
    }, PREVIEW_DELAY_MS));
  };
}
