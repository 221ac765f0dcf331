about: A bucket that is a public web site.
extras: true
parity:
  ignore: [bucket.show]  # null in Heat
resources:
  bucket:
    type: AWS::S3::Bucket
    properties:
      AccessControl: PublicRead
      Tags: [{Key: team, Value: web}]
      WebsiteConfiguration: {IndexDocument: index.html, ErrorDocument: error.html}
expect:
  bucket:
    show:
      x-container-read: ".r:*"
      x-container-meta-s3-tag-team: web
      x-container-meta-web-index: index.html
tamper:
  - call: POST object-store /<bucket>
    headers: {X-Container-Read: someone}
    drift: {bucket: [AccessControl]}
updates:
  - set: {bucket: {WebsiteConfiguration: {IndexDocument: home.html}}}
    replaced: [bucket]
    expect: {bucket: {show: {x-container-meta-web-index: home.html}}}
