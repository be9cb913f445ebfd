import "./styles/base.css";
import "./styles/controls.css";
import { render } from "preact";
import { Shell } from "./shell/Shell.tsx";

render(<Shell />, document.body);
