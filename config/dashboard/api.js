// The REST API. The token stays in this tab: a cookie would also go to every other local port.

export function setToken(token) {
  sessionStorage.setItem("token", token);
}

async function send(method, path, { body, signal } = {}) {
  const response = await fetch(`/api/${path}`, {
    method,
    signal,
    body: body && JSON.stringify(body),
    headers: { Authorization: `Bearer ${sessionStorage.getItem("token")}` },
  });
  if (response.ok) return response;
  const { error } = await response.json();
  throw Object.assign(new Error(error.message), { status: response.status });
}

export async function call(method, path, options) {
  return (await send(method, path, options)).json();
}

// Resolves once the stream is open, with its events. An EventSource could not send the token.
export async function openEvents(query, signal) {
  const response = await send("GET", `events?${query}`, { signal });
  return eventsOf(response.body.pipeThrough(new TextDecoderStream()).getReader());
}

async function* eventsOf(reader) {
  for (let unread = ""; ;) {
    const { done, value } = await reader.read();
    if (done) return;
    const blocks = (unread + value).split("\n\n");
    unread = blocks.pop();
    for (const block of blocks) {
      const [, name, data] = block.match(/^event: (\w+)\ndata: (.*)$/s) ?? [];
      if (name) yield [name, JSON.parse(data)];
    }
  }
}
