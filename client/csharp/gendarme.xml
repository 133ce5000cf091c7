<gendarme>
  <!-- The rules that are left out are older than async, and take each Task for a leak. -->
  <ruleset name="default">
    <rules include="*" exclude="EnsureLocalDisposalRule | DisposableFieldsShouldBeDisposedRule" from="Gendarme.Rules.Correctness.dll" />
    <rules include="*" from="Gendarme.Rules.Concurrency.dll" />
    <rules include="*" from="Gendarme.Rules.Portability.dll" />
    <rules include="*" from="Gendarme.Rules.Security.dll" />
  </ruleset>
</gendarme>
