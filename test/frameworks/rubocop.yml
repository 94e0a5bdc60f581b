AllCops:
  TargetRubyVersion: 3.1
  NewCops: disable
  SuggestExtensions: false
Style/Documentation:
  Enabled: false
Style/HashSyntax:
  EnforcedShorthandSyntax: either
