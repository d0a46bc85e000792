import type { JSX } from "preact";

import { Badge } from "../controls/Badge";
import { Failure } from "../controls/Callout";
import { usePolled } from "../polling";
import { printable } from "../printable";
import * as shell from "../shell";

function loadTools(): Promise<shell.ReplyTo<"tools">> {
  return shell.ask({ type: "tools" });
}

/** The tab that lists every tool, with its scope and tiers. */
export function Catalogue(): JSX.Element {
  const { value, failure } = usePolled(loadTools, null);

  return (
    <div class="pane column" tabIndex={0}>
      <Failure message={failure} />
      <p class="hint">Every tool, with the tiers that offer it. Its scope is the most it can do.</p>
      <table class="card table catalogue" aria-label="Tools">
        <thead>
          <tr>
            <th scope="col">Tool</th>
            <th scope="col">Scope</th>
            <th scope="col">Tiers</th>
          </tr>
        </thead>
        <tbody>
          {value?.tools.map(({ name, description, scope, tiers }) => (
            <tr key={name}>
              <td>
                <code>{printable(name)}</code>
                <p class="hint">{printable(description)}</p>
              </td>
              <td>{printable(scope)}</td>
              <td>
                <div class="tiers">
                  {tiers.map((tier) => (
                    <Badge key={tier}>{printable(tier)}</Badge>
                  ))}
                </div>
              </td>
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
