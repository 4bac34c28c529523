<?xml version="1.0" encoding="UTF-8"?>
<gresources>
  <gresource prefix="/io/github/whyoom/Whyoom">
    <file>style.css</file>
    <file alias="gtk/help-overlay.ui">help-overlay.ui</file>
    <file alias="wo-attach-window.ui">live/wo-attach-window.ui</file>
    <file alias="wo-batch-slider.ui">pages/wo-batch-slider.ui</file>
    <file alias="wo-chart-page.ui">pages/wo-chart-page.ui</file>
    <file alias="wo-compare-page.ui">pages/wo-compare-page.ui</file>
    <file alias="wo-export-window.ui">shell/wo-export-window.ui</file>
    <file alias="wo-live-bar.ui">live/wo-live-bar.ui</file>
    <file alias="wo-source-page.ui">source/wo-source-page.ui</file>
    <file alias="wo-tab.ui">shell/wo-tab.ui</file>
    <file alias="wo-welcome.ui">shell/wo-welcome.ui</file>
    <file alias="wo-whatif-panel.ui">pages/wo-whatif-panel.ui</file>
    <file alias="wo-window.ui">shell/wo-window.ui</file>
    <file alias="wo-workspace.ui">shell/wo-workspace.ui</file>
    <file alias="icons/scalable/apps/io.github.whyoom.Whyoom.svg">icons/hicolor/scalable/apps/io.github.whyoom.Whyoom.svg</file>
  </gresource>
</gresources>
