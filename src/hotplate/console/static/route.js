// Where the user is. It lives in the URL's fragment: #/STACK_ID/VIEW?at=ADDRESS&operation=N

import { useEffect, useState } from "preact/hooks";
import { query } from "./data.js";

export const linkTo = (stack, view = "resources", values = {}) =>
  `#/${stack.id}/${view}${query(values)}`;

export const go = (link) => (location.hash = link);

function current() {
  const [path, search] = location.hash.slice(2).split("?");
  const [id, view = "resources"] = path.split("/");
  return { ...Object.fromEntries(new URLSearchParams(search)), id: encodeURIComponent(id), view };
}

export function useRoute() {
  const [route, setRoute] = useState(current);
  useEffect(() => {
    const follow = () => setRoute(current());
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  return route;
}
