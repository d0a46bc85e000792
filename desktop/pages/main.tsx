// The entry point of the pages, which loads the styles and renders the app.

import "react-diff-view/style/index.css";
import "./styles/theme.css";
import "./styles/layout.css";
import "./styles/controls.css";
import "./styles/content.css";
import "./diff/diff.css";
import "./diff/syntax.css";
import "./workspaces/workspaces.css";
import "./review/review.css";
import "./activity/activity.css";
import "./approvals/approvals.css";
import "./debug/debug.css";
import "./settings/settings.css";

import { render } from "preact";

import { App } from "./App";
import { ignoreSecondClicks } from "./controls/doubleClicks";
import { Notices } from "./controls/Notices";

ignoreSecondClicks();
render(
  <Notices>
    <App />
  </Notices>,
  document.body,
);
