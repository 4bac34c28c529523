<?xml version="1.0" encoding="UTF-8"?>
<gresources>
  <gresource prefix="/io/github/whyoom/Whyoom">
    <file>style.css</file>
    <file alias="gtk/help-overlay.ui">help-overlay.ui</file>
    <file>wo-attach-window.ui</file>
    <file>wo-chart-page.ui</file>
    <file>wo-compare-page.ui</file>
    <file>wo-export-window.ui</file>
    <file>wo-live-bar.ui</file>
    <file>wo-tab.ui</file>
    <file>wo-welcome.ui</file>
    <file>wo-whatif-panel.ui</file>
    <file>wo-window.ui</file>
    <file>wo-workspace.ui</file>
    <file alias="icons/scalable/apps/io.github.whyoom.Whyoom.svg">icons/hicolor/scalable/apps/io.github.whyoom.Whyoom.svg</file>
  </gresource>
</gresources>
