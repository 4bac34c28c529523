<?xml version="1.0" encoding="UTF-8"?>
<schemalist>
  <schema id="io.github.whyoom.Whyoom" path="/io/github/whyoom/Whyoom/">
    <key name="window-width" type="i">
      <default>1360</default>
      <summary>Window width</summary>
    </key>
    <key name="window-height" type="i">
      <default>860</default>
      <summary>Window height</summary>
    </key>
    <key name="window-maximized" type="b">
      <default>false</default>
      <summary>Whether the window is maximized</summary>
    </key>
    <key name="color-scheme" type="s">
      <choices>
        <choice value="system"/>
        <choice value="light"/>
        <choice value="dark"/>
      </choices>
      <default>'system'</default>
      <summary>Color scheme</summary>
    </key>
    <key name="recent-files" type="aay">
      <default>[]</default>
      <summary>Recently opened files, newest first</summary>
      <description>Byte strings, since a file name need not be valid UTF-8.</description>
    </key>
    <key name="user-paths" type="as">
      <default>[]</default>
      <summary>Paths whose stack frames count as your own code</summary>
    </key>
    <key name="library-paths" type="as">
      <default>[]</default>
      <summary>Paths whose stack frames count as library code</summary>
    </key>
    <key name="source-paths" type="a(say)">
      <default>[]</default>
      <summary>Where source files lie on this machine, newest first</summary>
      <description>Pairs of the start of a recorded path and the local one that replaces it.</description>
    </key>
  </schema>
</schemalist>
